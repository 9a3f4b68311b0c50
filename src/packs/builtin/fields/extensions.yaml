apiVersion: extguard.dev/v1
kind: Pack
name: runtime-extensions
