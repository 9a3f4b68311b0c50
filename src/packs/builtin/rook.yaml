apiVersion: extguard.dev/v1
kind: Pack
name: rook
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
