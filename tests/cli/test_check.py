import subprocess
import sys

from tests.cli.support import commit, git, hook, write
from tests.cli.test_start import replan


def check(machine, folder, *options):
    result = machine.run(folder, "check", "--json", *options)
    told = result.json
    return result.code, told["verdict"], [path for each in told["findings"] for path in each["details"]]


def test_clean_work_is_never_called_ready(machine, work):
    write(work, {"src/invoice/new.py": "1", "debug.log": "ignored"})
    told = machine.run(work / "src", "check", "--json").json
    assert (told["schema"], told["ok"], told["verdict"]) == ("headbound.check/1", True, "undecided")
    assert (told["step"], told["changed_paths"]) == ("api-compatible", 1)
    assert told["needs_github"] == ["isolation", "wait", "checks", "review", "proof", "sequence"]
    text = machine.run(work, "check").out
    assert "Not judged without GitHub" in text and "\x1b" not in text and "ready" not in text.lower()


def test_every_kind_of_edit_counts_whatever_git_is_set_to_hide(machine, api, work):
    for key, value in {
        "diff.renames": "copies",
        "diff.relative": "true",
        "diff.ignoreSubmodules": "all",
    }.items():
        git(api, "config", key, value)
    commit(work, {"committed": "1"})
    git(work, "mv", "src/auth/session.py", "src/invoice/session.py")
    write(work, {"staged": "1", "new/é b.txt": "1"})
    git(work, "add", "staged")
    (work / "staged").unlink()
    git(work, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    (work / ".gitignore").chmod(0o755)
    staged = ["committed", "module", "src/auth/session.py", "staged"]
    assert check(machine, work / "src") == (1, "scope_drift", sorted([*staged, ".gitignore", "new/é b.txt"]))
    assert check(machine, work, "--staged") == (1, "scope_drift", staged)
    assert check(machine, work, "--commit", "HEAD") == (1, "scope_drift", ["committed"])


def test_a_touched_file_and_an_incoming_merge_are_no_edits(machine, api, work):
    commit(work, {"src/invoice/total.py": "2"})
    commit(machine.root / "acme/api", {"README.md": "theirs"})
    git(work, "fetch")
    (work / "src/auth/session.py").write_text("60\n")
    assert check(machine, work)[:2] == (3, "stale_base")
    assert check(machine, work, "--staged")[:2] == (0, "stale_base")
    git(work, "merge", "--no-commit", "origin/main")
    assert check(machine, work) == (0, "undecided", [])


def test_as_a_pre_commit_hook_it_judges_what_is_being_committed(api, work):
    hook(api / ".git/hooks", "pre-commit", "exec headbound check --staged")
    write(work, {"src/invoice/total.py": "2", "src/auth/session.py": "1"})
    refused = git(work, "commit", "-am", "Both", check=False)
    assert refused.returncode and "scope_drift: src/auth/session.py" in refused.stderr
    git(work, "commit", "-m", "Only mine", "src/invoice/total.py")


def test_as_a_pre_push_hook_it_judges_the_branches_being_pushed(api, work):
    hook(api / ".git/hooks", "pre-push", 'exec headbound check --pre-push "$@"')
    good = commit(work, {"src/invoice/total.py": "2"})
    commit(work, {"stray": "1"})
    git(work, "tag", "v1")
    refused = git(work, "push", "origin", f"{good}:refs/heads/good", "HEAD:refs/heads/bad", check=False)
    assert refused.returncode and "Branch bad\nscope_drift: stray" in refused.stdout
    git(work, "push", "origin", f"{good}:refs/heads/good", "v1")


def test_contract_copies_are_compared_where_the_contract_can_be_read(machine, api):
    web = machine.repository("web", {"client/invoice.yml": "v: 0\n"})
    contract = "contract: {repo: api, copies: {web: {client/invoice.yml: openapi/invoice.yml}}}"
    replan(machine, "rev-7", f"{git(api, 'rev-parse', 'HEAD')}\n{contract}")
    work = machine.root / machine.run(web, "start", "currency", "web-producer", "--json").json["path"]
    assert check(machine, work)[:2] == (1, "scope_drift")
    git(work, "config", "core.autocrlf", "input")
    (work / "client/invoice.yml").write_bytes(b"v: 1\r\n")
    assert check(machine, work)[:2] == (0, "undecided")
    assert check(machine, work, "--staged")[1] == "scope_drift"
    moved = api.rename(machine.root / "elsewhere")
    [caveat] = machine.run(work, "check", "--staged", "--json").json["caveats"]
    assert "not checked: no clone of api" in caveat
    assert check(machine, work, "--staged", "--contract", moved)[1] == "scope_drift"


def test_unpinned_work_is_held_only_until_the_step_has_merged(machine, api):
    write(api, {"src/invoice/total.py": "2"})
    assert check(machine, api)[:2] == (1, "unplanned")
    assert check(machine, api, "--change", "currency")[:2] == (0, "undecided")
    plan = git(machine.root / "plans", "rev-parse", "HEAD")
    commit(machine.root / "acme/api", {}, f"Squashed (#1)\n\nChange: currency@{plan}")
    git(api, "fetch")
    assert check(machine, api)[:2] == (0, "undecided")


def test_only_the_merged_plan_counts_and_it_may_be_in_a_folder(machine):
    manifest = (
        "change_id: c\ncontract_revision: 1\ncoordinator: x\nrepositories: [{name: mono, owns: [src, co]}]\n"
    )
    manifest += "sequence: [mono-a]\n"
    mono = machine.repository("mono", {"co/changes/c.yml": manifest, "src/a": "1"})
    git(mono, "config", "headbound.plans", "co")
    commit(mono, {"co/changes/c.yml": manifest.replace("src", "src, lib"), "lib/a": "1"})
    assert check(machine, mono / "src", "--change", "c") == (1, "scope_drift", ["lib/a", "co/changes/c.yml"])


def test_the_offline_path_imports_nothing_slow(work):
    code = "import sys; from bot.cli.main import main; main(['check']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=work, capture_output=True, text=True
    ).stderr.split()
    assert "bot.local.judging" in loaded
    assert not {"aiohttp", "asyncio", "jsonschema_rs", "markdown_it", "sqlalchemy"}.intersection(loaded)
