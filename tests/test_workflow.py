"""The workflow's own commands, for a project with 134 suites on three simulated runners."""

import json
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from run_folders import statuses
from workflow_runner import ACTION, ROOT, Repository, expand, load

JOBS = load(ROOT / ".github/workflows/gate.yml")["jobs"]
DEVICES = {"linux-sim": "sim", "macos-15": "sim:m1", "macos-26": "sim:m4"}
PUSH = {"event_name": "push", "repository": "team/app", "sha": "base"}
PULL = {
    "event_name": "pull_request",
    "repository": "team/app",
    "token": "made-up",
    "event.pull_request.number": "7",
    "event.pull_request.base.sha": "base",
    "event.pull_request.head.repo.full_name": "team/app",
}

NEEDS_M4 = """
import os, pytest

@pytest.mark.skipif(os.environ["MPSGATE_DEVICE"] == "sim:m1", reason="needs an M4")
def test_lanes(): pass
"""


class Comments(BaseHTTPRequestHandler):
    """GitHub's comments API, as a workflow's token sees it."""

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]

    def do_GET(self):
        page = re.fullmatch(r"/repos/team/app/issues/7/comments\?per_page=100&page=(.)", self.path)
        if not page:
            return self.answer(403, {})
        return self.answer(200, self.server.comments[100 * (int(page[1]) - 1) :][:100])

    def do_POST(self):
        comments = self.server.comments
        comments.append({"id": len(comments), "body": self.body(), "user": {"type": "Bot"}})
        self.answer(201, {})

    def do_PATCH(self):
        number = int(self.path.removeprefix("/repos/team/app/issues/comments/"))
        self.server.comments[number]["body"] = self.body()
        self.answer(200, {})


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def repository(tmp_path, environment, build, api):
    env = environment | {
        "GITHUB_API_URL": f"http://127.0.0.1:{api.server_port}",
        "MPSGATE_BUILD_DIR": str(build),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "no_proxy": "127.0.0.1",
    }
    return Repository(tmp_path, env)


def write_project(folder, build, built_in):
    """126 suites for CI, and 8 for the local gate, of which the built-in ones are a part."""
    (folder / "bin").mkdir()
    for number in range(124):
        (folder / "bin" / f"kernel{number:03}").symlink_to(build / "bin" / "gtest_sample")
    (folder / "test_clone.py").write_text("def test_copies(): pass")
    (folder / "test_lanes.py").write_text(NEEDS_M4)
    large = [f"large{number}" for number in range(8 - len(built_in))]
    (folder / ".github").mkdir()
    (folder / ".github" / "mpsgate.toml").write_text(
        """
        [runners]
        linux-sim = { device = "sim", may_skip = 0.7 }
        macos-15 = { device = "sim", may_skip = 0.7, except = "py/test_lanes" }
        macos-26 = { device = "sim", may_skip = 0.7 }

        [suites]
        py.files = "../test_*.py"
        cpp.files = "../bin/*"
        cpp.framework = "gtest"
        cpp.command = ["{file}", "--gtest_filter=Good.*:Skipped.*"]
        """
        + "".join(f'{name}.command = "false"\n' for name in large)
        + "[local_only]\n"
        + "".join(f'{name} = "needs 64 GB"\n' for name in built_in + large)
    )


def inputs_of(job, matrix):
    [step] = [step for step in JOBS[job]["steps"] if step["uses"] == "./.github/actions/gate"]
    context = {f"matrix.{key}": value for key, value in matrix.items()}
    return {key: expand(value, context) for key, value in step["with"].items()}


def test_134_suites_on_three_runners_and_two_shards(repository, api, build, mpsgate):
    built_in = [line.split()[0] for line in mpsgate("list", "suites").stdout.splitlines()]
    write_project(repository.checkout, build, built_in)
    matrix = JOBS["hosted"]["strategy"]["matrix"]
    for runner in matrix["runner"]:
        for shard in matrix["shard"]:
            inputs = inputs_of("hosted", {"runner": runner, "shard": shard})
            status = repository.use_action(inputs | {"device": DEVICES[runner]}, PUSH)
            assert status == 0, repository.log

    def merge(github):
        status = repository.use_action(inputs_of("merge", {}), github)
        return status, repository.summary.read_text()

    status, summary = merge(PUSH)
    assert status == 0, repository.log
    assert "134 suites = 126 + 8 local-only" in summary
    assert "Full gate: 134 suites = 126 run on at least one CI runner + 8 local-only." in summary
    local, trouble, every = (part.count("\n| ") - 1 for part in summary.split("### ")[1:4])
    assert (local, trouble, every) == (8, 1, 134)
    assert "| py/test_lanes | macos-15 (simulated) | **UNVERIFIED** | needs an M4 (1) |" in summary
    results = json.loads((repository.artifacts / "mpsgate-report-merged/results.json").read_text())
    assert results["totals"]["cases"] == 3 * (124 * 3 + 2)
    assert set(statuses(results)["aliasing"].values()) == {"SKIP"}
    assert api.comments == []

    assert merge(PULL)[0] == 0
    [posted] = api.comments
    assert "## mpsgate: PASSED" in posted["body"]
    # A long thread, in which people have copied our marker.
    copies = [{"id": i, "body": posted["body"], "user": {"type": "User"}} for i in range(150)]
    api.comments[:] = [*copies, posted | {"id": 150}]

    shutil.rmtree(next(repository.artifacts.glob("mpsgate-run-macos-26-2-2-*")))
    status, summary = merge(PULL)
    assert status == 3
    assert "macos-26 is missing shard 2/2" in summary
    assert "lost coverage, no longer run" in summary
    assert "::error title=mpsgate UNVERIFIED::" in repository.log
    assert ["UNVERIFIED\n" in comment["body"] for comment in api.comments] == [False] * 150 + [True]

    next(repository.artifacts.glob("mpsgate-run-*/run.json")).write_text("{")
    assert merge(PULL)[0] == 2
    assert "## mpsgate: ERROR" in api.comments[-1]["body"]


def test_one_step_is_enough_and_a_fork_gets_no_comment(repository, api):
    (repository.checkout / "mpsgate.toml").write_text('[suites.mine]\ncommand = "exit 1"')
    fork = PULL | {"event.pull_request.head.repo.full_name": "other/app"}
    inputs = {"device": "cpu", "runner": "a b/$(touch hit)", "args": "--suite mine"}
    assert repository.use_action(inputs, fork) == 1, repository.log
    assert repository.summary.read_text().startswith("## mpsgate: FAILED")
    assert api.comments == []
    assert not (repository.checkout / "hit").exists()


def test_actionlint_accepts_the_actions_steps(tmp_path):
    """It reads only workflows, so the steps are put into one."""
    action = load(ACTION / "action.yml")
    workflow = {
        "on": {
            "workflow_call": {"inputs": {name: {"type": "string"} for name in action["inputs"]}}
        },
        "jobs": {"steps": {"runs-on": "macos-15", "steps": action["runs"]["steps"]}},
    }
    (tmp_path / "steps.yml").write_text(yaml.safe_dump(workflow))
    subprocess.run(["actionlint", "steps.yml"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("file", sorted(ROOT.glob(".github/workflows/*.yml")), ids=lambda f: f.name)
def test_only_the_merge_job_may_write(file):
    workflow = load(file)
    assert workflow["permissions"] == {"contents": "read"}
    assert "pull_request_target" not in file.read_text()
    for name, job in workflow["jobs"].items():
        assert name == "merge" or "permissions" not in job
        assert name != "merge" or job["if"] == "always()"
        assert job["steps"][0]["with"] == {"persist-credentials": False}
