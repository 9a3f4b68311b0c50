apiVersion: extguard.dev/v1
kind: Pack
name: rook
sources:
- {from: rook/rook, revision: 'd0c3b9ce'}
deletion:
  finalizers:
  # Each kind has its own, such as cephblockpool.ceph.rook.io.
  - names: [ceph*]
    kinds: ["*.ceph.rook.io"]
    controller: &operator
      name: Rook's operator
      workloads: [rook-ceph-operator]
    skips: Rook does not check whether it is still in use, and what it stands for stays in Ceph
  - names: [ceph.rook.io/disaster-protection]
    controller: *operator
    neverStrip: >-
      it guards the keys and addresses of Ceph's monitors, which Rook needs to reach the data;
      Rook removes it when the CephCluster is deleted
destroys:
- {kinds: [CephBlockPool.ceph.rook.io], what: the pool in Ceph}
- kinds: [CephFilesystem.ceph.rook.io]
  when:
  - {field: spec.preserveFilesystemOnDelete, isNot: true}
  - &pools {field: spec.preservePoolsOnDelete, isNot: true}
  - {field: spec.dataPools, set: true}
  what: the file system in Ceph and its pools
- {kinds: [CephObjectStore.ceph.rook.io], when: [*pools], what: the object store's pools in Ceph}
- kinds: [CephCluster.ceph.rook.io]
  when: [{field: spec.cleanupPolicy.confirmation, is: yes-really-destroy-data}, {field: spec.external.enable, isNot: true}]
  what: all of Ceph's data on the hosts and their disks
