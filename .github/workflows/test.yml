name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the oldest supported Rust, and the shells whose completion is tested
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt --no-self-update
          rustup default "$version"
          sudo apt-get update && sudo apt-get install --yes zsh fish
      - name: Keep the dependencies' builds and the control plane between runs
        uses: Swatinem/rust-cache@v2
        with:
          cache-directories: ~/.cache/extguard
      - run: .ci/run
      - name: Compare more clusters with real cold starts and deletions
        if: github.event_name == 'schedule'
        run: EXTGUARD_CLUSTERS=120 tests/run --test cluster differential
