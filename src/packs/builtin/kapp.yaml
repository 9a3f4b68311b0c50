apiVersion: extguard.dev/v1
kind: Pack
name: kapp-controller
sources:
- {from: carvel-dev/kapp-controller, revision: 'e4b48222'}
deletion:
  prunes:
  - kinds: [App.kappctrl.k14s.io]
    installer: kapp
    records: ["{name}.app", "{name}-ctrl"]
    finalizer: finalizers.kapp-ctrl.k14s.io/delete
    when: [{field: spec.noopDelete, isNot: true}]
    selects: marked
    spares: [{annotation: kapp.k14s.io/delete-strategy, values: [orphan]}]
    awaits: true
    letGo: [patch, --type=merge, -p, '{"spec":{"noopDelete":true}}']
    advice: If a PackageInstall owns it, set spec.noopDelete there instead.
