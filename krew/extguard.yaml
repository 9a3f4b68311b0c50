# The template that krew/package fills in. It keeps the platforms for which it finds an archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: extguard
spec:
  version: "@VERSION@"
  homepage: "@HOMEPAGE@"
  shortDescription: Find and end deadlocks caused by extensions
  description: |
    Webhooks, operators, aggregated APIs, runtime hooks and installers make
    parts of a cluster wait for each other, and sometimes the wait never ends.
    This plugin finds those waits, explains them and ends them, and sees most
    of them before they happen. It reads a live cluster or manifests, and shows
    every change before it makes it.
  caveats: |
    To see what it does, without a cluster:
      kubectl extguard check --demo

    For tab completion, save this script in a folder on your PATH:
      kubectl extguard completion kubectl > kubectl_complete-extguard
      chmod +x kubectl_complete-extguard
  platforms:
  - uri: "@URL@kubectl-extguard-@VERSION@-linux-amd64.tar.gz"
    sha256: "@SHA256@"
    selector: {matchLabels: {os: linux, arch: amd64}}
    bin: kubectl-extguard
  - uri: "@URL@kubectl-extguard-@VERSION@-linux-arm64.tar.gz"
    sha256: "@SHA256@"
    selector: {matchLabels: {os: linux, arch: arm64}}
    bin: kubectl-extguard
  - uri: "@URL@kubectl-extguard-@VERSION@-darwin-amd64.tar.gz"
    sha256: "@SHA256@"
    selector: {matchLabels: {os: darwin, arch: amd64}}
    bin: kubectl-extguard
  - uri: "@URL@kubectl-extguard-@VERSION@-darwin-arm64.tar.gz"
    sha256: "@SHA256@"
    selector: {matchLabels: {os: darwin, arch: arm64}}
    bin: kubectl-extguard
  - uri: "@URL@kubectl-extguard-@VERSION@-windows-amd64.tar.gz"
    sha256: "@SHA256@"
    selector: {matchLabels: {os: windows, arch: amd64}}
    bin: kubectl-extguard.exe
