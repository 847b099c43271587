import os
import subprocess

import pytest

from bot.plan.pin import Pin, find_pin
from tests.cli.support import commit, git, hook, write

ROLE = """\
permissions_owner: leads
versions:
  - &first
    version: 1
    stage: main
    model: coder-1
    implementation: sha256:1111111
    contract: {input: {type: object}, output: {type: object}}
    permissions: {paths: [src/]}
  - {<<: *first, version: 2, stage: canary, share: 100, model: coder-2}
"""


def message(folder):
    return git(folder, "log", "-1", "--format=%B")


def pin(folder):
    return find_pin(message(folder), ())


def replan(machine, old, new, **files):
    remote = machine.root / "acme/plans"
    text = (remote / "changes/currency.yml").read_text()
    assert old in text
    return commit(remote, {"changes/currency.yml": text.replace(old, new), **files})


def test_every_kind_of_commit_gets_its_trailers_once(machine, api, work):
    plan = git(machine.root / "plans", "rev-parse", "HEAD")
    trailers = f"Change: currency@{plan}\nStep: api-compatible\nWorkspace: wt.1"
    commit(work, {"src/invoice/a": "1"}, "Plain")
    assert message(work) == f"Plain\n\n{trailers}"
    git(work, "commit", "--amend", "--no-edit")
    assert message(work) == f"Plain\n\n{trailers}"
    git(work, "commit", "--amend", "--no-verify", "-m", "Unverified\n\nChange-Id: I12\nRun-Tests: all")
    assert message(work) == f"Unverified\n\nChange-Id: I12\nRun-Tests: all\n{trailers}"
    git(work, "commit", "--amend", GIT_EDITOR="echo Replaced >")
    assert message(work) == f"Replaced\n\n{trailers}"
    git(work, "commit", "--allow-empty", "-v", GIT_EDITOR="sed -i.old 1s/^/Typed/")
    assert message(work) == f"Typed\n\n{trailers}"

    commit(api, {"README.md": "2"}, "Elsewhere")
    git(work, "merge", "--no-verify", "-m", "Merge", "main")
    assert message(work) == f"Merge\n\n{trailers}"
    other = commit(api, {"b": "1"}, "Theirs\n\nChange: other@1234567\nStep: web\nWorkspace: wt-2\nRun: 9")
    git(work, "cherry-pick", other)
    assert message(work) == f"Theirs\n\n{trailers}"
    git(work, "revert", "--no-edit", "HEAD")
    assert message(work).endswith(f".\n\n{trailers}")
    commit(api, {"c": "1"}, "Mailed")
    git(work, "am", api / git(api, "format-patch", "-1"))
    assert message(work) == f"Mailed\n\n{trailers}"


def test_an_empty_message_still_aborts_the_commit(work):
    for options in ([], ["-v"]):
        aborted = git(work, "commit", "--allow-empty", *options, check=False)
        assert aborted.returncode and "empty commit message" in aborted.stderr


@pytest.mark.parametrize("kind", ["default", "hooksPath", "worktreeConfig"])
def test_the_users_hooks_run_and_other_worktrees_stay_as_they_were(machine, api, kind):
    hooks, log = api / ".git/hooks", machine.root / "log"
    if kind != "default":
        hooks = machine.root / "my hooks"
        git(api, "config", "extensions.worktreeConfig", str(kind == "worktreeConfig"))
        git(api, "config", "--worktree" if kind == "worktreeConfig" else "--local", "core.hooksPath", hooks)
    hook(hooks, "commit-msg", f'grep -c "^Change: " "$1" >> "{log}"; ! grep -q Refused "$1"')
    work = machine.run(api, "start", "currency", "api-compatible", "--json").json["path"]
    hook(hooks, "pre-push", f'cut -d" " -f3 >> "{log}"')  # added later, and reads its input
    git(work, "commit", "--allow-empty", "-m", "Mine")
    assert git(work, "commit", "--allow-empty", "-m", "Refused", check=False).returncode
    git(work, "push", "origin", "HEAD:refs/heads/x")
    git(work, "worktree", "add", "-q", machine.root / "own", "-b", "own", "main")
    for folder in (api, machine.root / "own"):
        commit(folder, {}, "Untouched")
        assert message(folder) == "Untouched"
    assert log.read_text().split() == ["1", "1", "refs/heads/x", "0", "0"]


def test_a_taken_workspace_is_refused_and_nothing_is_left(machine, api, work):
    def start(*options):
        return machine.run(api, "start", "currency", "api-compatible", "--plans", "../plans", *options)

    branches = git(api, "branch")
    assert "taken by" in start("--workspace", "wt.1").refusal()
    assert "is taken" in start("--path", work).err
    assert "is taken" in start("--branch", "main").err
    assert "not a valid branch name" in start("--branch", "a..b").err
    hook(api / ".git/hooks", "post-checkout", "exit 1")
    assert start("--path", "../failed").code == 2 and not (machine.root / "failed").exists()
    (api / ".git/hooks/post-checkout").unlink()
    assert git(api, "branch") == branches

    commit(work, {"src/invoice/a": "1"})
    git(api, "worktree", "remove", work)
    assert "unmerged commit" in start("--workspace", "wt.1", "--branch", "again").refusal()
    assert start().code == 0
    assert (api / ".git/config").read_text().count("includeIf") == 1


def test_agents_can_start_at_once(machine, api):
    command = ["headbound", "start", "currency", "api-compatible", "--no-fetch", "--path"]
    agents = [subprocess.Popen([*command, f"../w{n}"], cwd=api, env=os.environ) for n in range(3)]
    assert [agent.wait() for agent in agents] == [0, 0, 0]
    for n in range(3):
        commit(machine.root / f"w{n}", {})
    assert len({pin(machine.root / f"w{n}").workspace for n in range(3)}) == 3


def test_it_starts_at_the_fetched_tip_of_the_steps_branch_as_the_assigned_role(machine, api):
    remote = machine.root / "acme/api"
    git(remote, "switch", "-c", "release/2")
    tip = commit(remote, {"x": "1"})
    step = "name: api-compatible\n    branch: release/2\n    role: coder"
    plan = replan(machine, "name: api-compatible", step, **{"roles/coder.yml": ROLE})
    made = machine.run(api, "start", "currency", "api-compatible", "--run", "r7", "--json").json
    assert (made["schema"], made["commit"], made["target"]) == ("headbound.start/1", tip, "release/2")
    work = machine.root / made["path"]
    commit(work, {"openapi/invoice.yml": "2"})
    assert pin(work) == Pin("currency", plan, "api-compatible", made["workspace"], "r7", "coder@2")
    assert (
        machine.run(work, "check", "--json").json["verdict"] == "isolation_failed"
    )  # outside the role's paths
    assert machine.run(work, "brief", "--json").json["trailers"] == made["brief"]["trailers"]

    retired = ROLE.replace("canary, share: 100", "retired")
    commit(machine.root / "acme/plans", {"roles/coder.yml": retired})
    assert "role version: coder@2 → coder@1" in machine.run(work, "repin").out


def test_repin_commits_only_when_the_demands_differ(machine, work):
    first = commit(work, {"src/invoice/a": "1"})
    replan(machine, "owns: [client]", "owns: [client, help]")
    assert "stands" in machine.run(work, "repin").out and git(work, "rev-parse", "HEAD") == first

    plan = replan(machine, "rev-7", "rev-8")
    write(work, {"src/invoice/staged": "1"})
    git(work, "add", "-A")
    assert "contract_revision: rev-7 → rev-8" in machine.run(work, "repin", "--dry-run").out
    assert git(work, "rev-parse", "HEAD") == first
    assert machine.run(work, "check").code == 3
    moved = machine.run(work, "repin", "--json").json
    assert moved["differences"] == [{"key": "contract_revision", "old": "rev-7", "new": "rev-8"}]
    assert pin(work) == Pin("currency", plan, "api-compatible", "wt.1")
    assert git(work, "status", "--short") == "A  src/invoice/staged"
    git(work, "reset", "--soft", "origin/main")
    commit(work, {}, "Squashed")
    assert pin(work).commit == plan and machine.run(work, "check").code == 0

    replan(machine, "api-compatible", "api-expand")
    assert "its steps are api-expand" in machine.run(work, "repin").refusal()
    assert machine.run(work, "repin", "--step", "api-expand").code == 0
    assert pin(work).step == "api-expand"


def test_the_pin_command_of_a_comment_works_in_a_started_worktree(machine, work):
    commit(work, {"src/invoice/a": "1"})
    plan = replan(machine, "rev-7", "rev-8")
    git(machine.root / "plans", "fetch")
    [finding] = machine.run(work, "check", "--json").json["findings"]
    subprocess.run(finding["action"]["command"], shell=True, cwd=work, check=True)
    commit(work, {"src/invoice/a": "2"})
    assert pin(work) == Pin("currency", plan[:7], "api-compatible", "wt.1")


def test_repin_works_on_a_plain_branch(machine, api):
    old = git(machine.root / "plans", "rev-parse", "HEAD")
    assert "no commit on this branch has a pin" in machine.run(api, "repin").refusal()
    commit(api, {}, f"Work\n\nChange: currency@{old}")
    plan = replan(machine, "rev-7", "rev-8")
    assert machine.run(api, "repin").code == 0
    assert pin(api) == Pin("currency", plan, "api-compatible")
