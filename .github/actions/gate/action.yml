name: mpsgate
description: Checks that MPS computes what the CPU computes, and posts the gate tables.

inputs:
  mode:
    description: >-
      `all` runs and reports in one step. For several runners or shards, use `run` in each
      and `merge` in a job after them.
    default: all
  runner:
    description: This machine's name in the tables and in mpsgate.toml. Default, the device's.
    default: ""
  shard:
    description: The part to run, as I/N.
    default: 1/1
  device:
    description: Default, mps on macOS and the simulator elsewhere.
    default: ""
  level:
    description: smoke, quick or full.
    default: quick
  seed:
    description: Chooses the inputs. Give every runner and shard the same one.
    default: "0"
  torch:
    description: A torch release to test. Default, the active Python's, else the pinned one.
    default: ""
  python:
    description: A Python whose torch to test, instead of `torch`.
    default: ""
  source:
    description: >-
      On Linux, PyTorch's own MPS backend to put into the simulator: a checkout, a tarball, or
      `debian` where apt has a Debian mirror.
    default: ""
  config:
    description: Default, mpsgate.toml at the top of the repository.
    default: ""
  args:
    description: More options for `mpsgate run`, split at white space.
    default: ""
  cache:
    description: Whether to cache the build on hosted runners.
    default: "true"
  comment:
    description: "Whether to keep a pull request comment up to date. Needs `pull-requests: write`."
    default: "true"
  token:
    description: Used for the comment and nothing else.
    default: ${{ github.token }}

outputs:
  status:
    description: 0 passed, 1 failed, 2 bad usage or set-up, 3 unverified.
    value: ${{ steps.report.outputs.status || steps.run.outputs.status }}
  reports:
    description: The folder with gate.md, results.json, junit.xml and report.html.
    value: ${{ steps.plan.outputs.folder }}/report

# Inputs reach the scripts as environment variables, never as shell text.
runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/plan.sh"
      env:
        MODE: ${{ inputs.mode }}
        RUNNER: ${{ inputs.runner || inputs.device || runner.os }}
        SHARD: ${{ inputs.shard }}
        TORCH: ${{ inputs.torch }}
        PYTHON: ${{ inputs.python }}
        SOURCE: ${{ inputs.source }}

    - if: steps.plan.outputs.micromamba == ''
      uses: mamba-org/setup-micromamba@v3
      with:
        init-shell: none

    - id: cache
      if: inputs.cache == 'true' && runner.environment == 'github-hosted'
      uses: actions/cache/restore@v5
      with:
        path: ~/.cache/mpsgate
        key: ${{ steps.plan.outputs.cache }}-${{ steps.plan.outputs.sources }}
        restore-keys: ${{ steps.plan.outputs.cache }}-

    # Saved before the run, so that a job that runs out of time need not build again.
    - id: build
      if: inputs.mode != 'merge' && steps.cache.outcome == 'success' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/gate.sh" build
      env:
        TORCH: ${{ inputs.torch }}
        PYTHON: ${{ inputs.python }}
        SOURCE: ${{ inputs.source }}

    - if: steps.build.outputs.status == '0'
      uses: actions/cache/save@v5
      with:
        path: ~/.cache/mpsgate
        key: ${{ steps.plan.outputs.cache }}-${{ steps.plan.outputs.sources }}

    - id: run
      if: inputs.mode != 'merge'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/gate.sh" run
      env:
        FOLDER: ${{ steps.plan.outputs.folder }}
        RUNNER: ${{ inputs.runner }}
        SHARD: ${{ inputs.shard }}
        DEVICE: ${{ inputs.device }}
        LEVEL: ${{ inputs.level }}
        SEED: ${{ inputs.seed }}
        TORCH: ${{ inputs.torch }}
        PYTHON: ${{ inputs.python }}
        SOURCE: ${{ inputs.source }}
        CONFIG: ${{ inputs.config }}
        ARGS: ${{ inputs.args }}

    # Also after a cancellation, so that the merge can say how far the shard got.
    - if: always() && inputs.mode != 'merge' && steps.plan.outcome == 'success'
      uses: actions/upload-artifact@v7
      with:
        name: mpsgate-run-${{ steps.plan.outputs.name }}
        path: |
          ${{ steps.plan.outputs.folder }}/runs/own/run.json
          ${{ steps.plan.outputs.folder }}/runs/own/*.jsonl
        overwrite: true

    # What does not arrive shows as MISSING.
    - if: inputs.mode == 'merge'
      continue-on-error: true
      uses: actions/download-artifact@v8
      with:
        pattern: mpsgate-run-*
        path: ${{ steps.plan.outputs.folder }}/runs

    - if: inputs.mode != 'run' && github.event_name == 'pull_request'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.plan.outputs.folder }}/baseline
        key: ${{ steps.plan.outputs.baseline }}-${{ github.event.pull_request.base.sha }}

    - id: report
      if: inputs.mode != 'run'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/gate.sh" report
      env:
        FOLDER: ${{ steps.plan.outputs.folder }}
        RUN_STATUS: ${{ steps.run.outputs.status }}
        TORCH: ${{ inputs.torch }}
        PYTHON: ${{ inputs.python }}
        SOURCE: ${{ inputs.source }}
        CONFIG: ${{ inputs.config }}

    - if: inputs.mode != 'run' && github.event_name == 'push' && steps.report.outputs.status != '2'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.plan.outputs.folder }}/baseline
        key: ${{ steps.plan.outputs.baseline }}-${{ github.sha }}

    - if: inputs.mode != 'run'
      uses: actions/upload-artifact@v7
      with:
        name: mpsgate-report-${{ steps.plan.outputs.name }}
        path: ${{ steps.plan.outputs.folder }}/report
        overwrite: true

    # A fork's token cannot write. Its pull request has the step summary instead.
    - if: inputs.mode != 'run' && inputs.comment == 'true' && github.event.pull_request.head.repo.full_name == github.repository
      shell: bash
      run: python3 -I "$GITHUB_ACTION_PATH/comment.py"
      env:
        BODY_FILE: ${{ steps.plan.outputs.folder }}/report/comment.md
        COMMENT_KEY: ${{ steps.plan.outputs.baseline }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        TOKEN: ${{ inputs.token }}

    # Only the merge can tell whether what one shard left unverified is required.
    - shell: bash
      run: |
        if [ "$MODE" = run ] && [ "$STATUS" = 3 ]; then exit 0; fi
        exit "${STATUS:-2}"
      env:
        MODE: ${{ inputs.mode }}
        STATUS: ${{ steps.report.outputs.status || steps.run.outputs.status }}
