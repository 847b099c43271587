"""Reading scenario files: what is accepted, and how a mistake is named."""

import re
from pathlib import Path

import pytest

from bot.plan.document import Invalid
from bot.replay.events import EVENTS, Check, Clock
from bot.replay.fields import describe
from bot.replay.labels import expand
from bot.replay.scenario import read_file

OPENING = """\
name: a story
people: {cora: {}, rita: {}}
events:
  - commit: {repo: api, as: first}
  - open: {repo: api, branch: work, as: api_pr}
"""


def problems(path):
    with pytest.raises(Invalid) as raised:
        read_file(path)
    return [(Path(each.file).name, each.line, each.message) for each in raised.value.problems]


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ("chek: {at: first, name: unit}", "unknown event `chek`; did you mean `check`?"),
        ("check: {at: first, nmae: unit}", "did you mean `name`?"),
        ("check: {at: first}", "lacks the key `name`"),
        ("check: {at: frist, name: unit}", "`frist` is no commit labelled so far; did you mean `first`?"),
        ("check: {at: first, name: unit, result: sucess}", "did you mean `success`?"),
        ("review: {pr: first}", "`first` is no pull request"),
        ("review: {pr: api_pr, by: ritta}", "did you mean `rita`?"),
        ("comment: {pr: api_pr, text: see $frist.short}", "unknown label `$frist`"),
        ("commit: {repo: api, as: own, message: $own}", "unknown label `$own`"),
        ("commit: {repo: api, write: {../out: x}}", "a path inside the repository"),
        ("commit: {repo: api, replace: {a: [b]}}", "[old, new]"),
        ("commit: {repo: api, generate: {a: 999999999}}", "from 1 to 200000"),
        ("attest: {change: c, proof: p, contract_revision: r, commits: {s: nope}}", "`nope` is no commit"),
        ("clock: soon", "such as `5h`"),
        ("clock: 5", "such as `5h`"),
        ("webhooks: dorp", "did you mean `drop`?"),
        ("expect: {verdict: merge_ready}", "exactly one of `pr`, `at`, `comment`"),
        ("expect: {pr: api_pr, verdict: merge-ready}", "did you mean `merge_ready`?"),
        ("expect: {pr: api_pr, reacted: true}", "`reacted` works only with `comment`"),
        ("restart", "an event is one key"),
    ],
)
def test_a_bad_event_gets_one_error_with_its_line(tmp_path, event, words):
    (tmp_path / "s.yml").write_text(f"{OPENING}  - {event}\n")
    [(file, line, message)] = problems(tmp_path / "s.yml")
    assert (file, line) == ("s.yml", 6)
    assert words in message


def test_a_bad_event_still_defines_its_label(tmp_path):
    (tmp_path / "s.yml").write_text(OPENING.replace("commit", "comit") + "  - check: {at: first, name: a}\n")
    assert [line for _, line, _ in problems(tmp_path / "s.yml")] == [4]


def test_an_extended_file_comes_first(tmp_path):
    (tmp_path / "_base.yml").write_text(OPENING + "org: umbrella\napps: [bot-a]\n")
    (tmp_path / "s.yml").write_text(
        "name: more\nextends: _base.yml\npeople: {hugo: , rita: {access: read}}\n"
        "events:\n- check: {at: first, name: 0412345, by: 'bot-a[bot]'}\n- clock: 1h 30m\n"
    )
    [scenario] = read_file(tmp_path / "s.yml")
    assert (scenario.name, scenario.org) == ("more", "umbrella")
    access = [(login, member.access) for login, member in scenario.people.items()]
    assert access == [("cora", "write"), ("rita", "read"), ("hugo", "write")]
    file = str(tmp_path / "s.yml")
    assert scenario.events[2:] == (
        Check(file=file, line=5, at="first", name=("0412345",), by="bot-a"),
        Clock(file=file, line=6, advance=5400),
    )


@pytest.mark.parametrize(
    ("base", "where", "words"),
    [
        ("name: b\nextends: s.yml\nevents: []", ("_base.yml", 2), "cycle: s.yml -> _base.yml -> s.yml"),
        ("name: b\nextends: _bsae.yml\nevents: []", ("_base.yml", 2), "did you mean `_base.yml`?"),
        ("name: b\nevents: []\n---\nname: c\nevents: []", ("s.yml", 2), "several scenarios"),
        ("name: b\nevents: []\npeple: {}", ("_base.yml", 3), "did you mean `people`?"),
        ("# nothing", ("_base.yml", 1), "holds no scenario"),
        ("name: [", ("_base.yml", 1), "not valid YAML"),
    ],
)
def test_a_bad_extension_is_named(tmp_path, base, where, words):
    (tmp_path / "_base.yml").write_text(base)
    (tmp_path / "s.yml").write_text("name: a\nextends: _base.yml\nevents: []\n")
    [(file, line, message)] = problems(tmp_path / "s.yml")
    assert (file, line) == where
    assert words in message


def test_labels_expand_and_other_dollars_stay():
    shas = {"a1": "1" * 40, "a1-fix": "2" * 40}
    text = "$a1.short, $a1-fix.short, $a1-x $a1.yml $$schema $HOME ${{ x }} $5 $(ls)"
    expected = f"1111111, 2222222, {'1' * 40}-x {'1' * 40}.yml $schema $HOME ${{{{ x }}}} $5 $(ls)"
    assert expand(text, shas, shas.get) == expected


def test_the_manual_has_every_event_and_field():
    manual = (Path(__file__).parents[2] / "docs/replay.md").read_text()
    for name, kind in EVENTS.items():
        row = re.search(rf"^\| `{name}` \|.*", manual, re.MULTILINE)
        assert row, name
        text = manual if name in ("commit", "expect") else row[0]
        assert [
            it.key for it in describe(kind) if f"`{it.key}`" not in text and it.key not in ("by", kind.short)
        ] == []
