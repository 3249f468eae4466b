#!/usr/bin/env bash
# Works out the action's folder, artifact names and cache keys.
set -euo pipefail

case $MODE in
  all | run | merge) ;;
  *)
    echo "::error::mode must be all, run or merge"
    exit 2
    ;;
esac

root=$(cd "$GITHUB_ACTION_PATH/../../.." && pwd)
folder=$RUNNER_TEMP/mpsgate
rm -rf "$folder"
mkdir -p "$folder/runs" "$folder/report"

digest() { git hash-object --stdin | cut -c1-12; }

# Artifact names allow few characters, so a digest keeps them apart.
name=merged
if [ "$MODE" != merge ]; then
  name=$(printf %s "$RUNNER-$SHARD" | LC_ALL=C tr -c 'A-Za-z0-9._-' -)
  name=$name-$(printf %s "$RUNNER $SHARD" | digest)
fi

active_torch() {
  "${PYTHON:-python3}" -c 'import importlib.metadata as m; print(m.version("torch"))' 2>/dev/null
}
torch=${TORCH:-$(active_torch || echo pinned)}
sources=$(
  cd "$root"
  find CMakeLists.txt environment.yml cmake fixtures harness oracles reports suites \
    -type f ! -name '*.pyc' | LC_ALL=C sort | tr '\n' '\0' | xargs -0 cat | digest
)

{
  echo "folder=$folder"
  echo "name=$name"
  echo "micromamba=$(command -v micromamba || true)"
  echo "cache=mpsgate-$RUNNER_OS-$RUNNER_ARCH-$(printf %s "${ImageOS:-} $torch $PYTHON$SOURCE" | digest)"
  echo "sources=$sources"
  echo "baseline=mpsgate-results-1-$(printf %s "$GITHUB_WORKFLOW" | digest)-$name"
} >>"$GITHUB_OUTPUT"
