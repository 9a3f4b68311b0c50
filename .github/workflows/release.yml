# A tag vX.Y.Z drafts a release with every platform's archive and the krew manifest. A run by hand only builds them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.platform }}
    # Each platform builds on a runner of its own kind, so that the program can be run before it is packed.
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - {platform: linux-amd64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {platform: darwin-amd64, runner: macos-15-intel, target: x86_64-apple-darwin}
          - {platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin}
          - {platform: windows-amd64, runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe}
    env:
      TARGET: ${{ matrix.target }}
      EXTGUARD_PLATFORM: ${{ matrix.platform }}
      EXTGUARD_BINARY: target/${{ matrix.target }}/release/kubectl-extguard${{ matrix.suffix }}
      CC_aarch64_unknown_linux_musl: musl-gcc
      # Without this, Windows asks for the Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      # The manuals and scripts that the program embeds must keep their line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install musl
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          cargo +stable build --release --locked --target "$TARGET"
      - name: Check that it is static
        if: runner.os == 'Linux'
        run: file "$EXTGUARD_BINARY" | grep -E 'static(ally|-pie) linked'
      - name: Check that the tag is its version
        if: github.ref_type == 'tag'
        run: test "$("$EXTGUARD_BINARY" version)" = "kubectl-extguard $GITHUB_REF_NAME"
      - name: Check that it finds the demo's cycle
        run: |
          "$EXTGUARD_BINARY" check --demo --fail-on never | tee findings.txt
          grep -q cold-start-cycle findings.txt
      - run: krew/package dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/*.tar.gz
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Write the manifest and the checksums
        run: |
          krew/package --manifest-only dist
          cd dist && sha256sum -- *.tar.gz >SHA256SUMS
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
