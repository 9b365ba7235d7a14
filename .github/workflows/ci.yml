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
      - name: Run every check
        run: |
          git config --global --add safe.directory '*'
          .ci/run
