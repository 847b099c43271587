"""`headbound replay` and `headbound demo`, as a user runs them."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

from bot.cli.main import main
from tests.replay.support import SCENARIOS

ROOT = Path(__file__).parents[2]


def scenario(tmp_path, *events):
    path = tmp_path / "story.yml"
    lines = "".join(f"  - {event}\n" for event in events)
    path.write_text(f"name: a story\nextends: {SCENARIOS / '_opened.yml'}\nevents:\n{lines}")
    return str(path)


def test_the_manuals_example_passes(tmp_path, capsys):
    [example] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/replay.md").read_text(), re.DOTALL)
    (tmp_path / "story.yml").write_text(example)
    (tmp_path / "_unplayed.yml").write_text("name: only extended\nevents: []")
    assert main(["replay", str(tmp_path)]) == 0
    assert capsys.readouterr().out.endswith("\n1 of 1 scenarios passed\n")


def test_json_has_what_each_expect_saw(tmp_path, capsys):
    path = scenario(tmp_path, "expect: {pr: api_pr, verdict: merge_ready}", "expect: {at: api0}")
    assert main(["replay", path, "--json"]) == 1
    [result] = json.loads(capsys.readouterr().out)
    first, second = result.pop("seen")
    assert result == {"name": "a story", "ok": False}
    assert (first["state"], first["writes"], len(first["comments"])) == ("pending", 2, 1)
    assert first["description"].startswith("checks_pending: ")
    assert first["reads"] > 0
    assert second == {"state": None, "description": None, "comments": [], "reads": 0, "writes": 0}


def test_every_unmet_expectation_is_shown_with_the_status_and_the_comment(tmp_path, capsys):
    path = scenario(
        tmp_path,
        "expect: {pr: api_pr, verdict: none, mentions: zebra, omits: unit, comments: 2, writes: 9, max_reads: 0}",
        "comment: {pr: api_pr, as: remark, text: hello}",
        "expect: {comment: remark, reacted: true, replies: 1}",
        "expect: {pr: api_pr, merged: true, queued: true, dispatches: 1}",
    )
    assert main(["replay", path]) == 1
    out = capsys.readouterr().out
    assert [int(line) for line in re.findall(r"story.yml:(\d): expected", out)] == [4] * 6 + [6] * 2 + [7] * 3
    assert "expected the verdict none, saw checks_pending" in out
    assert "status: pending, checks_pending: " in out
    assert "headbound:verdict" in out


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ("expect: {pr: api-pr}", "did you mean `api_pr`?"),
        ("open: {repo: apii, branch: work}", "did you mean `api`?"),
        ("commit: {repo: api, replace: {README.md: [absent, x]}}", "does not hold `absent`"),
        ("review: {pr: api_pr, by: api-agent}", "Can not approve your own pull request"),
    ],
)
def test_a_bad_file_exits_2_with_its_line(tmp_path, capsys, event, words):
    path = scenario(tmp_path, event)
    assert main(["replay", path, "--json"]) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert err.startswith(f"{path}:4: ")
    assert words in err


def test_a_missing_file_exits_2(tmp_path, capsys):
    assert main(["replay", str(tmp_path / "absent.yml")]) == 2
    assert "cannot be read: No such file" in capsys.readouterr().err


def test_the_demo_tells_its_story_and_then_serves(tmp_path):
    command = [sys.executable, "-m", "bot", "demo", "--serve"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            out = ""
            while "Ctrl-C" not in out and (line := demo.stdout.readline()):
                out += line
            assert re.findall(r"headbound\[bot\] merges (\S+)", out) == ["api#1", "web#1", "jobs#1", "api#2"]
            verdicts = re.findall(r"^  (\w+#\d) at \w+  (\w+): .*\n    \| \S", out, re.MULTILINE)
            assert verdicts[0] == ("api#1", "scope_drift")
            assert {("web#1", "out_of_sequence"), ("web#1", "stale_evidence")} < set(verdicts)
            assert re.search(r"Time to merge_ready .*\d", out)
            assert "\x1b" not in out

            with urlopen(re.search(r"Board: (\S+)", out)[1] + "healthz") as reply:
                assert reply.status == 200
            exports = dict(shlex.split(each)[0].split("=", 1) for each in re.findall(r"export (.*=.*)", out))
            clone = re.search(r"git clone \S+", out)[0].split()
            subprocess.run(clone, cwd=tmp_path, env=os.environ | exports, check=True, capture_output=True)
            assert (tmp_path / "api/openapi/invoice.yml").read_text() == "fields: [money]\n"
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0
