"""How commands are written, and who may give them."""

from datetime import UTC, datetime

import pytest

from bot.judge.command_rights import Standing, admit
from bot.judge.command_syntax import read_commands
from bot.judge.commands import ApproveScope, Help, Land, PinCommand, Recheck, Refusal, Resume, Wait
from tests.judge.scene import (
    API,
    API_AGENT,
    EARLIER,
    HEAD,
    NOW,
    START,
    ready,
)

SAID = {"by": "hugo", "at": NOW, "comment": 7}


def read(body, by="hugo"):
    return read_commands(body, **SAID | {"by": by})


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/recheck", Recheck(**SAID)),
        ("/ReCheck  \r\n", Recheck(**SAID)),
        ("CI was down.\r\n/recheck\r\nThanks", Recheck(**SAID)),
        ("> quoted\n\n/recheck", Recheck(**SAID)),
        ("```\ncode\n```\n/help", Help(**SAID)),
        ("/resume", Resume(**SAID)),
        ("/land", Land(**SAID)),
        ("/LAND Stop", Land(stop=True, **SAID)),
        (
            "/approve-scope ABCDEF1 a shared helper",
            ApproveScope(commit="abcdef1", reason="a shared helper", **SAID),
        ),
        (
            "/pin currency@abcdef1 api-compatible",
            PinCommand(change="currency", commit="abcdef1", step=API.name, **SAID),
        ),
        ("/pin currency@abcdef1", PinCommand(change="currency", commit="abcdef1", **SAID)),
        (
            "/wait @Dana 4h may it be null?; resume: schema 3",
            Wait(
                owner="dana",
                deadline=NOW + 4 * 3600,
                reason="may it be null?",
                resume_when="schema 3",
                **SAID,
            ),
        ),
        (
            "/wait\u00a0@acme/leads\t1d12h why",
            Wait(owner="acme/leads", deadline=NOW + 36 * 3600, reason="why", **SAID),
        ),
    ],
)
def test_a_command_is_read(body, command):
    assert read(body) == [command]


@pytest.mark.parametrize(
    "written", ["2027-02-01T09:00Z", "2027-02-01 09:00", "2027-02-01T10:00+01:00", "2027-02-01 09:00 UTC"]
)
def test_a_deadline_may_be_a_time(written):
    [wait] = read(f"/wait @dana {written} why")
    assert (wait.deadline, wait.reason) == (datetime(2027, 2, 1, 9, tzinfo=UTC).timestamp(), "why")


@pytest.mark.parametrize(
    "body",
    [
        "please /recheck",
        "> /recheck",
        "> quoted\n/recheck",
        "```\n/recheck\n```",
        "~~~\n/recheck",
        "    /recheck",
        "`/recheck`",
        "`code\n/recheck\nmore`",
        "<!--\n/recheck\n-->",
        "<pre>\n\n/recheck\n\n</pre>",
        "<blockquote>\n\n/recheck\n\n</blockquote>",
        "/rechecked",
        "/land/of/paths",
        "/deploy",
    ],
)
def test_these_are_no_commands(body):
    assert read(body) == []


@pytest.mark.parametrize(
    "body",
    [
        "/wait",
        "/wait 4h why",
        "/wait @dana why",
        "/wait @dana 4h",
        "/wait @dana 4h ; resume: never",
        "/wait @dana 0h why",
        "/wait @dana 2020-01-01 why",
        "/wait @dana 2027-02-30 why",
        "/wait @dana 999999w why",
        "/wait @dana 2027-02-01 09:00",
        "/approve-scope",
        "/approve-scope abc",
        "/pin currency",
        "/pin currency@main",
        "/land after lunch",
        "/recheck\n" * 11,
    ],
)
def test_a_malformed_command_is_refused(body):
    assert [type(each) for each in read(body)] == [Refusal]


OPEN_WAIT = Wait(by="rita", at=START, comment=1, owner="dana", deadline=NOW + 1, reason="why")
APPROVE = f"/approve-scope {HEAD[:7]}"
WRITER = {"writer": True}
LEAD = {"writer": True, "coordinator": True, "has_change": True, "train_enabled": True}


@pytest.mark.parametrize(
    ("body", "by", "standing", "outcome"),
    [
        *[(body, API_AGENT, {}, "accepted") for body in ("/recheck", "/help", "/wait @dana 1h why")],
        *[(body, "hugo", WRITER, "accepted") for body in ("/recheck", "/help", "/wait @dana 1h why")],
        *[
            (body, "olga", {}, "ignored")
            for body in ("/recheck", "/help", "/wait", "/resume", APPROVE, "/land")
        ],
        ("/wait", "hugo", WRITER, "refused"),
        ("/resume", "dana", {}, "accepted"),
        ("/resume", "rita", WRITER, "accepted"),
        ("/resume", "cora", LEAD, "accepted"),
        ("/resume", "tess", {"owned_waits": frozenset({"dana"})}, "accepted"),
        ("/resume", "hugo", WRITER, "refused"),
        ("/resume", API_AGENT, {}, "refused"),
        (APPROVE, "cora", LEAD, "accepted"),
        (f"/approve-scope {EARLIER}", "cora", LEAD, "refused"),
        (APPROVE, "hugo", WRITER, "refused"),
        (APPROVE, API_AGENT, LEAD, "refused"),
        (APPROVE, API_AGENT, {"solo": True}, "accepted"),
        ("/pin currency@abcdef1", "hugo", WRITER, "accepted"),
        ("/pin currency@abcdef1", "hugo", WRITER | {"has_trailer": True}, "refused"),
        ("/pin currency@abcdef1", API_AGENT, WRITER, "refused"),
        ("/land", "cora", LEAD, "accepted"),
        ("/land stop", "cora", LEAD, "accepted"),
        ("/land", "cora", LEAD | {"train_enabled": False}, "refused"),
        ("/land", "hugo", LEAD | {"coordinator": False}, "refused"),
        ("/land", "lead-agent[bot]", LEAD, "refused"),
    ],
)
def test_who_may_give_a_command(body, by, standing, outcome):
    [command] = read(body, by)
    result = admit(command, by, ready().snapshot.pull, Standing(**standing), (OPEN_WAIT,))
    assert (
        "ignored" if result is None else "refused" if isinstance(result, Refusal) else "accepted"
    ) == outcome


def test_an_approval_of_scope_is_recorded_with_the_whole_commit():
    [command] = read(APPROVE, "cora")
    assert admit(command, "cora", ready().snapshot.pull, Standing(**LEAD), ()).commit == HEAD


def test_a_stranger_gets_no_reply_and_no_solo_rights_on_their_own_pull_request():
    pull = ready().pull(author="olga", outsider=True).snapshot.pull
    [command] = read(APPROVE, "olga")
    assert admit(command, "olga", pull, Standing(solo=True), ()) is None
