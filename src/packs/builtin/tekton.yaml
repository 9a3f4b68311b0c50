apiVersion: extguard.dev/v1
kind: Pack
name: tekton
deletion:
  finalizers:
  - names: [chains.tekton.dev, chains.tekton.dev/*]
    controller:
      name: Tekton Chains
      workloads: [tekton-chains-controller]
    skips: the run is not signed, unless it was already
    advice: Tekton Chains clears it, not the Pipelines controller. Check that Chains is still installed.
