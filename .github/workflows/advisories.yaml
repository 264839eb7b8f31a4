name: Advisories

on:
  schedule:
    - cron: 17 5 * * 1
  pull_request:
    paths: [Cargo.lock, deny.toml]

permissions:
  contents: read

jobs:
  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: PATH=$(hack/tools cargo-deny) && cargo-deny --locked check advisories
