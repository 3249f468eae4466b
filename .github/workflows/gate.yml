name: Gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  hosted:
    strategy:
      fail-fast: false
      # Four macOS jobs: most plans run five at a time.
      matrix:
        runner: [linux-sim, macos-15, macos-26]
        shard: [1, 2]
    runs-on: ${{ matrix.runner == 'linux-sim' && 'ubuntu-24.04' || matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/gate
        with:
          mode: run
          config: .github/mpsgate.toml
          runner: ${{ matrix.runner }}
          shard: ${{ matrix.shard }}/2

  # PyTorch 2.6's own backend on the simulator. Its op suite has thousands of real failures,
  # which are not recorded as known, so this runs the other suites and upstream's tests.
  backend:
    runs-on: ubuntu-24.04
    container: buildpack-deps:trixie
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/gate
        with:
          mode: run
          config: .github/mpsgate.toml
          runner: linux-backend
          source: debian
          args: --suite aliasing,extension,pipeline,regressions
      - run: ./gate --source debian --macos 15 python benchmarks/real_backend/upstream.py
      - run: ./gate --source debian --macos 14 python benchmarks/real_backend/upstream.py

  # Set the repository variable MPSGATE_CHIPS to a list such as ["m1", "m4"], and
  # label each Mac with its chip. Pull requests from forks do not start this job.
  self-hosted:
    if: >-
      vars.MPSGATE_CHIPS != '' &&
      (github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository)
    strategy:
      fail-fast: false
      matrix:
        chip: ${{ fromJSON(vars.MPSGATE_CHIPS || '["none"]') }}
    runs-on: [self-hosted, macOS, "${{ matrix.chip }}"]
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/gate
        with:
          mode: run
          config: .github/mpsgate.toml
          runner: ${{ matrix.chip }}

  # Make this the required check. It must always run: a skipped check counts as passed.
  merge:
    needs: [hosted, backend, self-hosted]
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/gate
        with:
          mode: merge
          config: .github/mpsgate.toml
