"""The commands to copy do what they say, in a real shell and a real repository."""

import os
import subprocess

import pytest

from bot.judge.command_syntax import read_commands
from bot.judge.commands import ApproveScope
from bot.plan.pin import Pin, find_pin
from bot.render.explain import explain
from tests.judge.scene import (
    API,
    HEAD,
    NOW,
    ready,
    sha,
)


@pytest.fixture
def sh(tmp_path):
    identity = {
        f"GIT_{who}_{what}": "t@x.test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1", **identity}
    work = tmp_path / "work"

    def call(command, cwd=work):
        return subprocess.run(
            command, shell=True, cwd=cwd, env=environment, check=True, capture_output=True, text=True
        ).stdout

    call("git init -q -b main origin && cd origin && echo 1 | tee kept gone edited", tmp_path)
    call("git -C origin add . && git -C origin commit -m Begin && git clone origin work", tmp_path)
    return call


def first_action(scene):
    return explain(scene.verdict).findings[0].action


def test_undoing_drift_restores_just_those_paths(sh, tmp_path):
    added = ["it's $(touch owned) `x`", "-rf", "*", ":(glob)k*"]
    for name in (*added, "edited", "kept"):
        (tmp_path / "work" / name).write_text("2")
    sh("rm gone && git add -A && git commit -m Work")
    sh(first_action(ready().touching(*added, "edited", "gone")).command + " && git commit -m Undo")
    assert sh("git diff --name-only origin/main HEAD; git status --short") == "kept\n"


def test_a_path_that_cannot_be_shown_gets_no_command():
    assert first_action(ready().touching("a\nb")).command == ""


def test_pinning_again_keeps_the_other_trailers_and_leaves_staged_work_out(sh):
    scene = (
        ready()
        .pin(workspace="wt'1", run="$HOME")
        .revise(contract_revision="rev-8")
        .planned(commit=sha("later"))
    )
    sh("echo 2 > kept && git add kept && " + first_action(scene).command)
    assert find_pin(sh("git log -1 --format=%B"), ()) == Pin(
        "currency", sha("later")[:7], API.name, "wt'1", "$HOME"
    )
    assert sh("git diff --name-only HEAD~ HEAD") == ""


def test_updating_brings_in_the_tip(sh):
    sh("git commit --allow-empty -m Ours && git -C ../origin commit --allow-empty -m Theirs")
    sh(first_action(ready().diff(behind=1)).command)
    assert "Theirs" in sh("git log --format=%s")


def test_the_offered_approval_is_a_command_for_this_head():
    offer = explain(ready().touching("README.md").verdict).findings[0].otherwise
    assert read_commands(offer.command, by="cora", at=NOW, comment=0) == [
        ApproveScope(by="cora", at=NOW, commit=HEAD)
    ]
