"""A fresh judgement of a pull request, as the server, the train and `headbound status` all make it."""

from msgspec import Struct

from bot.judge.judge import judge
from bot.judge.sharing import under, verdict_for_head
from bot.judge.verdict import Verdict
from bot.read import topics
from bot.read.listing import read_listing, recent_pulls
from bot.read.pull import Context, Reading, read_pull
from bot.read.session import every


class Judged(Struct, frozen=True):
    reading: Reading
    # Both are None where it is not open, or where the gate has nothing to say.
    own: Verdict | None = None
    shown: Verdict | None = None  # for the status: the worst among those that share the head
    sharing: tuple[int, ...] = ()  # the other open pull requests with this head
    merged_elsewhere: bool = False  # another one with this head has merged


def _verdict(reading: Reading | None) -> Verdict | None:
    if reading is None or reading.snapshot is None or (reading.plan is None and reading.snapshot.pin is None):
        return None
    verdict = judge(reading.plan, reading.snapshot)
    return None if reading.plan is None and verdict.green else verdict


async def judge_pull(
    context: Context, owner: str, name: str, number: int, *, all_comments: bool = False
) -> Judged | None:
    """None where there is no such pull request. Raises GitHubError where it cannot be read whole."""
    session = context.session
    session.expect([recent_pulls(owner, name)])
    reading = await read_pull(context, owner, name, number, all_comments=all_comments)
    if reading is None:
        return None
    repo, head = reading.repo, reading.pull.head
    listed = (await read_listing(session, repo)).pulls
    twins = {each: pull.merged for each, pull in listed.items() if pull.head == head and each != number}
    sharing = tuple(each for each, merged in twins.items() if not merged)
    own = _verdict(reading)
    if own is None:
        return Judged(reading, sharing=sharing, merged_elsewhere=any(twins.values()))
    session.topics.update(
        topic(repo.id, each) for each in sharing for topic in (topics.pull, topics.comments)
    )
    others = await every(read_pull(context, repo.owner, repo.name, each) for each in sharing)
    verdicts = [verdict for other in others if (verdict := _verdict(other)) and verdict.commit == head]
    shown = verdict_for_head([own, *verdicts])
    return Judged(reading, under(own, shown), shown, sharing)
