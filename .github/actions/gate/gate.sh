#!/usr/bin/env bash
# gate.sh build|run|report. Gives the exit status as an output, so that the steps after
# it still run; the action's last step exits with it.
set -euo pipefail

command=("$GITHUB_ACTION_PATH/../../../gate")
add_option() {
  if [ -n "$2" ]; then command+=("$1" "$2"); fi
}
add_option --torch "$TORCH"
add_option --python "$PYTHON"
add_option --source "$SOURCE"
status=0

build() {
  "${command[@]}" --version || status=$?
}

run() {
  command+=(run --out "$FOLDER/runs/own")
  add_option --config "$CONFIG"
  add_option --runner "$RUNNER"
  add_option --shard "$SHARD"
  add_option --device "$DEVICE"
  add_option --level "$LEVEL"
  add_option --seed "$SEED"
  set -f
  for word in $ARGS; do command+=("$word"); done
  "${command[@]}" || status=$?
}

report() {
  command+=(report "$FOLDER/runs" --out "$FOLDER/report" --github)
  add_option --config "$CONFIG"
  if [ -n "$(find "$FOLDER/baseline" -name run.json 2>/dev/null)" ]; then
    add_option --against "$FOLDER/baseline"
  fi
  "${command[@]}" || status=$?
  if [ "$RUN_STATUS" = 2 ]; then status=2; fi

  # An earlier comment that says PASSED must not be left standing.
  if [ ! -f "$FOLDER/report/comment.md" ]; then
    status=2
    printf '## mpsgate: ERROR\n\nThere is no report, so nothing is verified. See the log.\n' |
      tee "$FOLDER/report/comment.md" >>"$GITHUB_STEP_SUMMARY"
  fi
  # After a push, these runs are what later pull requests are compared with.
  rm -rf "$FOLDER/baseline"
  cp -R "$FOLDER/runs" "$FOLDER/baseline"
}

case $1 in
  build) build ;;
  run) run ;;
  *) report ;;
esac
echo "status=$status" >>"$GITHUB_OUTPUT"
