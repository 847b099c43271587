"""The fault test's assertions. Each returns the faults that it finds, in words."""

from collections import Counter, defaultdict

import aiohttp
import sqlalchemy as sa

from bot.github.app import App
from bot.read.judging import judge_pull
from bot.read.memory import Memory
from bot.read.pull import Context
from bot.read.session import Session
from bot.render.comment import MARKER
from bot.store import kinds
from bot.store.tables import records
from bot.web.routing import route
from tests.faults import oracle

LISTED_DELIVERIES = 19  # a job that logs as many may have had more


def statuses(repo, sha):
    return [status for status in repo.statuses.get(sha, ()) if status.context == "headbound"]


def shown(pull):
    """The verdict on its head."""
    written = statuses(pull.repo, pull.head_sha)
    return written[-1].description.partition(":")[0] if written else None


def unlike_the_oracle(world, pulls):
    faults = []
    for pull in pulls:
        if pull.state == "open" and shown(pull) not in (wanted := oracle.verdicts(world, pull)):
            faults.append(f"{pull} shows {shown(pull)}, and the oracle says {sorted(wanted)}")
        elif pull.state == "closed" and not pull.merged_at and shown(pull) in oracle.GREEN:
            faults.append(f"{pull} was closed, and its head is still green")
    heads = {(pull.repo, pull.head_sha) for pull in pulls}
    for repo in world.repos.values():
        for sha in repo.statuses:
            if (repo, sha) not in heads and statuses(repo, sha)[-1].description.startswith("merge_ready"):
                faults.append(f"{repo.full_name}@{sha[:7]} is nobody's head, and is still merge_ready")
    return faults


async def unlike_a_fresh_judgement(rig, pulls):
    """With no database, and nothing that a server has remembered."""
    settings, faults, memories = rig.settings, [], defaultdict(Memory)
    installations = {it.account: it.id for it in rig.world.installations.values()}
    async with aiohttp.ClientSession() as http:
        app = App(
            http, settings.app_id, settings.private_key, settings.api_url, settings.graphql_url, rig.clock
        )
        for pull in pulls:
            if pull.state == "open":
                owner = pull.repo.owner
                session = Session(app.installation(installations[owner]), memories[owner], rig.clock())
                verdict = (await judge_pull(Context(session), owner.login, pull.repo.name, pull.number)).shown
                written = [it.state for it in statuses(pull.repo, pull.head_sha)[-1:]]
                if (shown(pull), written) != (verdict.name, [verdict.state]):
                    faults.append(f"{pull} shows {shown(pull)}, and a fresh judgement says {verdict.name}")
    return faults


def greens(history):
    """Each green, with the last span in which its head had earned one, or None.

    A write follows its read, so the span may have ended meanwhile. But one job runs at a time: the read
    came after the last blocking status, and a span that ended before that does not count.
    """
    for repo in history.world.repos.values():
        for sha in repo.statuses:
            blocked = 0
            for status in statuses(repo, sha):
                if status.state != "success":
                    blocked = status.id
                    continue
                spans = (it for it in reversed(history.earned[sha]) if it[0] < status.id)
                yield status, next((it for it in spans if it[1] is None or it[1] > blocked), None)


def unearned_greens(history):
    return [
        f"{status.repo.full_name}@{status.sha[:7]} got a green that it had not earned"
        for status, span in greens(history)
        if span is None
    ]


def second_comments(history):
    """A comment's first line is its marker: the one comment's, or that of the reply to one command."""
    counts = Counter(history.comments)
    return [f"{pull} got {marker} {count} times" for (pull, marker), count in counts.items() if count > 1]


def missing_comments(history, pulls):
    commented = {pull for pull, marker in history.comments if MARKER in marker}
    owed = (pull for pull in pulls if pull.state == "open" and shown(pull) != "ordinary")
    return [f"{pull} has no comment" for pull in owed if pull not in commented]


def lost_deliveries(fleet, tally):
    """Follows each acknowledged delivery by its id, which no sweep can supply.

    One that names a pull request must reach a job for it that ends, and a push must be on record. Which
    subjects an event about a commit should wake cannot be seen from outside: the first act covers those.
    """
    reached, overflowed = defaultdict(set), set()
    for line in fleet.logged("job ended", outcome="done", kind=kinds.PULL):
        reached[line["key"]].update(line["deliveries"])
        if len(line["deliveries"]) >= LISTED_DELIVERIES:
            overflowed.add(line["key"])
    recorded = {key for (key,) in fleet.query(sa.select(records.c.key).where(records.c.kind == kinds.PUSH))}
    faults = []
    for sent in {it.guid: it for it in fleet.rig.sandbox.webhooks.log if it.status_code == 202}.values():
        meaning = route(sent.event, sent.guid, sent.body, 0)
        unmet = {wake.subject.key for wake in meaning.wakes if wake.subject.kind == kinds.PULL}
        pushes = {put.key for put in meaning.puts if put.kind == kinds.PUSH}
        traced = bool(unmet or pushes)
        unmet = {key for key in unmet if sent.guid not in reached[key]} | (pushes - recorded)
        if unmet - overflowed:
            faults.append(f"{sent.event} delivery {sent.guid} was acknowledged, and never reached {unmet}")
        tally["acknowledged"] += 1
        tally["traced by id"] += traced and not unmet
        tally["beyond a job's logged ids"] += bool(unmet & overflowed)
    return faults
