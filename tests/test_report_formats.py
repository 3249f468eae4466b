"""Users' text stays text in every format, and GitHub's limits hold."""

import re
import subprocess
from html.parser import HTMLParser

import cmarkgfm
import junitparser
import pytest

from run_folders import case, op_case, write_run

TEXTS = [
    "a|b \\| c\\",
    "<img src=x> <!-- &amp; ]]>",
    "**bold** _it_ ~~no~~ [a](b) `c` ``` $x$",
    "@team #12 :smile: www.example.com https://example.com",
    "::error::boom",
    "x ##[error]boom",
    '- 1. # it\'s "so" 100%0A {{ größe }} 日本',
]


class Rendered(HTMLParser):
    """The tags and the table cells of Markdown as GitHub's parser renders it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.cells, self.outside_code, self.open = set(), [], "", []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.open.append(tag)
        self.cells += [""] * (tag in ("td", "th"))

    def handle_endtag(self, tag):
        self.open.pop()

    def handle_comment(self, data):
        self.tags.add("raw HTML")

    def handle_data(self, data):
        if {"td", "th"} & set(self.open):
            self.cells[-1] += data
        if "code" not in self.open:
            self.outside_code += data


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(mpsgate, tmp_path, text):
    stderr = f"{text}\n```\n\x1b[31m::warning::red\x1b[0m\r::notice::\x00\x1b]0;\uffff"
    cases = [
        case(text, text, "crash", text, detail=stderr, script=stderr),
        case(text, "other", "skip", text),
    ]
    write_run(tmp_path / "a", cases, text, state="interrupted")
    run = mpsgate("report", "a", "--out", "out", "--github", env={"GITHUB_STEP_SUMMARY": ""})
    assert run.status == 1

    page = Rendered((run.out / "gate.md").read_text())
    table_tags = {"table", "thead", "tbody", "tr", "th", "td"}
    assert page.tags <= table_tags | {"h2", "h3", "h4", "p", "ul", "li", "strong", "code", "pre"}
    assert page.cells.count(text) == 8
    assert not re.search(r"[@#$]|:smile:", page.outside_code)

    suites = list(junitparser.JUnitXml.fromfile(str(run.out / "junit.xml")))
    assert suites[1].name == f"{text} on {text}"
    [crash] = [test for test in suites[1] if test.name == text]
    assert isinstance(crash.result[0], junitparser.Error)
    assert crash.result[0].text.startswith(f"{text}\n{text}\n")

    lines = run.stdout.splitlines()
    commands = [line for line in lines if line.lstrip().startswith("::") or "##[" in line]
    assert commands == lines[:3]
    assert all(re.match(r"::error title=[^:,]+::", command) for command in commands)
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", run.stdout)


@pytest.mark.parametrize("identity", [*TEXTS, "$(touch x) 'a'\nb\tc"])
def test_a_shell_reads_the_rerun_command_back(mpsgate, tmp_path, identity):
    write_run(tmp_path / "a", [case("s", identity, "fail", "values")], rerun=["printf", "%s\\0"])
    lines = mpsgate("report", "a").stdout.splitlines()
    [command] = [line.removeprefix("  rerun") for line in lines if line.startswith("  rerun")]
    printed = subprocess.check_output(["bash", "-c", command], cwd=tmp_path, text=True)
    assert printed.split("\0") == ["--case", identity, ""]


def test_github_limits_never_cut_the_verdict(mpsgate, tmp_path):
    for name in "abcd":
        cases = [
            case(f"suite-{i}-{'x' * 200}", f"id{i}", "fail", f"cause{name}", detail="é" * 300)
            for i in range(2000)
        ]
        write_run(tmp_path / "runs" / name, cases, name)
    summary = tmp_path / "summary.md"
    run = mpsgate(
        "report", "runs", "--out", "out", "--github", env={"GITHUB_STEP_SUMMARY": summary}
    )
    assert run.status == 1
    for file, limit in ((summary, 1 << 20), (run.out / "comment.md", 65_000)):
        text = file.read_text()
        assert limit / 4 < len(text.encode()) <= limit
        assert text.startswith("## mpsgate: FAILED\n\n8,000 cases (8,000 FAIL)")
        assert "2,000 suites = 2,000" in text
        assert "left out for size" in text
        assert "A SKIP is unverified" in text
    assert len(re.findall("^::error", run.stdout, re.MULTILINE)) == 10


def test_junit_has_one_test_for_each_op(mpsgate, tmp_path):
    cases = [op_case(op, i) for op in ("add", "mul") for i in range(50)]
    cases += [op_case("mul", 99, "fail", "values"), op_case("svd", 1, "skip", "CPU fallback")]
    write_run(tmp_path / "a", cases)
    run = mpsgate("report", "a", "--out", "out")
    xml = junitparser.JUnitXml.fromfile(str(run.out / "junit.xml"))
    results = {test.name: [one.message for one in test.result] for suite in xml for test in suite}
    assert results == {
        "requirements": [],
        "add": [],
        "mul": ["FAIL values (1 of 51 cases)"],
        "svd": ["SKIP CPU fallback"],
    }
    assert (xml.tests, xml.failures, xml.errors) == (4, 1, 0)
