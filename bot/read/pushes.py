"""Who pushed a pull request's heads, and when: from webhooks and the activity log, never from commits."""

from msgspec.structs import replace

from bot.clock import from_iso
from bot.github.errors import NotFound, Refused
from bot.judge.snapshot import GHOST, NO_COMMIT, Push, Review, push_ref
from bot.read.diffs import changes
from bot.read.recorded import Recorded
from bot.read.repos import Repo
from bot.read.session import Node, Session

_ACTIVITY = "/repos/{owner}/{repo}/activity{?ref}"


def log_key(repo: Repo, number: int) -> tuple[str, int, int]:
    return "activity", repo.id, number


async def read_pushes(
    session: Session, recorded: Recorded, repo: Repo, node: Node, reviews: tuple[Review, ...]
) -> tuple[Push, ...]:
    """Oldest first. The last one made the head."""
    head, number = node["headRefOid"], node["number"]
    forced_at = max((from_iso(event["createdAt"]) for event in node["forced"]["nodes"]), default=0.0)
    heard = await recorded.pushes(repo.id, push_ref(node["headRefName"], number, node["isCrossRepository"]))
    read_for, log = session.memory.get(log_key(repo, number)) or (None, ())

    def settles_it(pushes: tuple[Push, ...]) -> bool:
        # A webhook may come late, and a head can return by a force-push whose webhook was lost.
        approvals = (review.at for review in reviews if review.state == "approved" and review.commit == head)
        return bool(pushes) and forced_at <= pushes[-1].at < min(approvals, default=float("inf"))

    if read_for != (head, forced_at) and not settles_it(_chain(log, heard, head)):
        read_for, log = (head, forced_at), await _read_log(session, node)
        if not log or (log[-1].after == head and log[-1].at >= forced_at - 5):
            session.memory.put(log_key(repo, number), (read_for, log), 3 * len(log))
    if read_for == (head, forced_at) and log and log[-1].after == head:
        pushes = log
    else:
        pushes = _chain(log, heard, head) or await _piece_together(
            session, recorded, repo, node, (*log, *heard)
        )
    last = pushes[-1]
    return (*pushes[:-1], replace(last, at=max(last.at, forced_at)))


def _chain(log: tuple[Push, ...], heard: list[Push], head: str) -> tuple[Push, ...]:
    """Every push since the branch began, if the webhooks lead from the head back to its start or to the log."""
    unused = list(heard)
    chain: list[Push] = []
    while True:
        leading_here = [push for push in unused if push.after == head]
        if len(leading_here) > 1:
            return ()
        if log and log[-1].after == head and all(push.before == log[-1].before for push in leading_here):
            return (*log, *reversed(chain))
        if not leading_here:
            return ()
        chain.append(leading_here[0])
        unused.remove(leading_here[0])
        head = leading_here[0].before
        if head == NO_COMMIT:
            return tuple(reversed(chain))


async def _piece_together(
    session: Session, recorded: Recorded, repo: Repo, node: Node, known: tuple[Push, ...]
) -> tuple[Push, ...]:
    head = node["headRefOid"]
    pushes = sorted({(push.before, push.after): push for push in known}.values(), key=lambda push: push.at)
    made_head = [push for push in pushes if push.after == head]
    if not made_head:
        seen_at = await recorded.first_seen(repo.id, node["number"], head)
        made_head = [Push("", head, None, seen_at or session.now)]
    last = next((push for push in reversed(made_head) if push.by), made_head[0])
    return (*(push for push in pushes if push.after != head), last)


async def _read_log(session: Session, node: Node) -> tuple[Push, ...]:
    source, pushes = node["headRepository"], []
    if source is None:
        return ()
    ref = f"refs/heads/{node['headRefName']}"
    try:
        async for each in session.github.pages(
            _ACTIVITY, owner=source["owner"]["login"], repo=source["name"], ref=ref
        ):
            if each["after"] != NO_COMMIT:
                by = each["actor"]["login"].lower() if each["actor"] else GHOST
                pushes.append(Push(each["before"], each["after"], by, from_iso(each["timestamp"])))
            if each["before"] == NO_COMMIT:
                break
    except (NotFound, Refused):  # a private fork, or a GitHub that keeps no such log
        return ()
    return tuple(reversed(pushes))


async def mark_updates(
    session: Session, repo: Repo, tip: str, pushes: tuple[Push, ...], reviews: tuple[Review, ...]
) -> tuple[Push, ...]:
    """Finds the last pushes that only brought the target in. It takes reads, so only where a vote hangs on it."""
    voters = {
        review.by for review in reviews if review.state == "approved" and review.commit == pushes[-1].after
    }
    marked = list(pushes)
    for index in reversed(range(len(pushes))):
        push = pushes[index]
        if push.before in ("", NO_COMMIT) or not any(each.by in voters for each in pushes[: index + 1]):
            break
        try:
            before, after = [await changes(session, repo, tip, sha) for sha in (push.before, push.after)]
        except NotFound:
            break
        if before.substance != after.substance or before.merge_base == after.merge_base:
            break
        marked[index] = replace(push, only_updates=True)
    return tuple(marked)
