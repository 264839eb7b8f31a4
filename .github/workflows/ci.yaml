name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      # The tests with real pods need root.
      - run: sudo env "PATH=$PATH" "HOME=$HOME" .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: make image BUILDER=docker IMAGE=syncproof:ci
      - run: docker run --rm --read-only syncproof:ci --help
      - name: The image is under 15 MB compressed
        run: test "$(docker save syncproof:ci | gzip | wc -c)" -lt 15000000

  other-targets:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: |
          sudo apt-get update && sudo apt-get install -y musl-tools gcc-mingw-w64-x86-64
          rustup toolchain install 1.95 --profile minimal --target x86_64-pc-windows-gnu && rustup default 1.95
      - run: hack/download syncproof.tar.gz
      - run: cargo check --locked --target x86_64-pc-windows-gnu
