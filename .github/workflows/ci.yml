name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        # The second runs the cases on the simulator that .ci/run has no time for.
        command: [.ci/run, scripts/test --wide --label-regex every-case]
    runs-on: ubuntu-latest
    # Several checks unpack tools from Debian's packages.
    container: debian:bookworm
    timeout-minutes: 90
    steps:
      - name: Install a compiler, and what fetches the rest
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends build-essential ca-certificates curl file git
      - uses: actions/checkout@v4
      - name: Run the checks
        run: |
          git config --global --add safe.directory '*'
          ${{ matrix.command }}
