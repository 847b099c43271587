import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

from bot.cli.main import COMMANDS, _parser
from tests.cli.support import commit, git

OURS = ["new", "brief", "start", "repin", "check", "status", "attest", "combination"]
ROOT = Path(__file__).parents[2]


def parse(words):
    parser = _parser(words[0], COMMANDS[words[0]])
    import_module(f"bot.cli.{words[0]}").configure(parser)
    return parser.parse_args(words[1:])


@pytest.mark.parametrize("name", OURS)
def test_help_has_exit_codes_and_an_example_that_parses(machine, name):
    text = machine.run(machine.root, name, "--help").out
    example = re.search(r"example:\n  headbound ([^>&\n]+)", text.replace("\\\n", ""))[1]
    assert "exit codes:\n  0  " in text
    assert parse([*shlex.split(example), "--json"]).json


def test_every_command_that_a_comment_or_a_brief_offers_parses():
    text = "".join(file.read_text() for file in (ROOT / "tests/render/snapshots").glob("*.md"))
    offered = {
        *re.findall(r"^ *headbound ([a-z].*)$", text, re.M),
        *re.findall(r"`headbound (\w+ -[^`]+)`", text),
    }
    assert {each.split()[0] for each in offered} >= {"repin", "status", "combination", "doctor"}
    for command in offered:
        parse(shlex.split(command))


def test_bad_input_gets_one_line_with_cause_and_fix(machine, api):
    root = machine.root
    commit(root / "acme/api", {"x": "1"})
    git(root, "clone", "--depth", "1", f"file://{root}/acme/api", "shallow")
    git(root, "init", "empty")
    step = ("currency", "api-compatible")
    for folder, arguments, expected in [
        (root, ["check"], "not in a git repository; run this in a clone"),
        (root, ["start", *step], "not in a git repository"),
        (root, ["repin"], "not in a git repository"),
        (root, ["status"], "give CHANGE or OWNER/REPO#12"),
        (root, ["brief"], "give CHANGE and STEP"),
        (root / "shallow", ["check"], "git fetch --unshallow"),
        (root / "shallow", ["start", *step], "git fetch --unshallow"),
        (root / "empty", ["check"], "HEAD names no commit"),
        (api / ".git", ["check"], "run this in a work tree"),
        (api, ["brief", "curency", "x"], "did you mean `currency`?"),
        (api, ["start", "currency", "api"], "its steps are api-compatible, web-producer"),
        (api, ["start", "currency", "web-producer"], "run this in a clone of web"),
        (api, ["start", *step, "--workspace", "a b"], "--workspace must be"),
        (api, ["check", "--plans", "../nowhere"], "no folder and no OWNER/REPO"),
        (api, ["check", "--plans", root], "give the path of a clone"),
        (api, ["check", "--target", "release"], "git fetch origin release"),
        (api, ["check", "--plans", "acme/plans"], "set GH_TOKEN, or run `gh auth login`"),
        (api, ["status", "12"], "set GH_TOKEN"),
        (api, ["status", "a b"], "no change id and no pull request"),
        (api, ["combination", "currency"], "set GH_TOKEN"),
        (api, ["new", "x", "."], "give --coordinator"),
        (api, ["new", "a/b", "."], "no change id"),
        (api, ["new", "currency", "."], "exists already"),
        (api, ["new", "x", ".", "--coordinator", "a", "--owns", "src"], "write --owns api=src"),
        (api, ["new", "x", ".", "--coordinator", "a", "--owns", "api={a,b}"], "one pattern for each"),
    ]:
        assert expected in machine.run(folder, *arguments).refusal(), arguments

    commit(root / "acme/plans", {"changes/currency.yml": "change_id: currency\nonwers: 1\n"})
    assert "changes/currency.yml:" in machine.run(api, "start", *step).refusal()


def test_new_writes_a_manifest_from_clones_that_lint_reads_back(machine, api):
    machine.repository("api-web", {"a": "1"})
    tip = commit(machine.root / "acme/api", {"x": "1"})
    options = ["--coordinator", "@acme/leads", "--owns", "api=*.md", "--owns", "api=!no.md"]
    made = machine.run(machine.root, "new", "0123", "api", "./api-web", *options, "--json").json
    assert made["file"] == str(machine.root / "plans/changes/0123.yml")
    first, second = machine.run(machine.root, "lint", made["file"], "--json").json["plans"][0]["steps"]
    assert (first["base"], first["owns"]) == (tip, ["*.md", "!no.md"])
    assert (second["repo"], second["after"]) == ("api-web", ["api"])
