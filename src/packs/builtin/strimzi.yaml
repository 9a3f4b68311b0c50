apiVersion: extguard.dev/v1
kind: Pack
name: strimzi
sources:
- {from: strimzi/strimzi-kafka-operator, revision: '8541da1e'}
deletion:
  finalizers:
  # Each Kafka cluster has its own topic operator, so no name or label tells which one serves a topic.
  - names: [strimzi.io/topic-operator]
    skips: the topic and its messages stay in Kafka
    advice: The topic operator of the topic's Kafka cluster clears it, not the cluster operator. Check that it still runs.
destroys:
- kinds: [KafkaTopic.kafka.strimzi.io]
  when: [{field: "metadata.annotations[strimzi.io/managed]", isNot: "false"}]
  what: the topic and its messages in Kafka
annotations: [strimzi.io/managed]
