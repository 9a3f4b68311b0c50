apiVersion: extguard.dev/v1
kind: Pack
name: strimzi
deletion:
  finalizers:
  # Each Kafka cluster has its own topic operator, so no name or label tells which one serves a topic.
  - names: [strimzi.io/topic-operator]
    skips: the topic and its messages stay in Kafka
    advice: The topic operator of the topic's Kafka cluster clears it, not the cluster operator. Check that it still runs.
