"""What has been reverted on a branch since a merge."""

from msgspec import Struct

from bot.github.errors import NotFound
from bot.judge.snapshot import Revert
from bot.read.claims import Claim, Landing, undone_by
from bot.read.history import commits_between
from bot.read.repos import Repo
from bot.read.session import Incomplete, Session


class _Since(Struct, frozen=True):
    tip: str
    commits: tuple[tuple[str, frozenset[str]], ...]  # oldest first, each with what it undoes


async def _since(session: Session, repo: Repo, merge: str, tip: str) -> _Since | None:
    """Carries on from where the last look ended. None if the branch no longer has the merge."""
    key = ("since", repo.id, merge)
    async with session.memory.lock(key):
        start = _Since(merge, ())
        for known in dict.fromkeys((session.memory.get(key) or start, start)):
            if known.tip == tip:
                return known
            if session.memory.get((*key, "lacking")) == tip:
                return None
            try:
                ahead = await commits_between(session, repo, known.tip, tip)
            except NotFound as error:
                if known == start and "no common ancestor" not in str(error).lower():
                    raise Incomplete(f"{merge[:7]} cannot be compared with {tip[:7]} yet") from error
                continue
            if not ahead.behind:
                new = ((commit.sha, frozenset(undone_by(commit.message, repo))) for commit in ahead.commits)
                since = _Since(tip, (*known.commits, *new))
                session.memory.put(key, since, 2 * len(since.commits))
                return since
        session.memory.put((*key, "lacking"), tip)
        return None


async def reverts_since(
    session: Session, repo: Repo, landing: Landing, tip: str, claims: list[Claim]
) -> tuple[Revert, ...] | None:
    """Oldest first. A pull request is one revert, however many commits it took."""
    since = await _since(session, repo, landing.commit, tip)
    if since is None:
        return None
    later = {sha for sha, _ in since.commits}
    pulls = {
        claim.landing.commit: (claim.number, claim.landing)
        for claim in claims
        if claim.landing and claim.landing.commit in later
    }
    inside = {sha for _, each in pulls.values() for sha in each.commits if sha != each.commit}
    reverts = []
    for sha, undoes in since.commits:
        names = {sha}
        if sha in pulls:
            number, each = pulls[sha]
            names, undoes = {sha, f"#{number}", *each.commits}, undoes | each.undoes
        if undoes and sha not in inside:
            reverts.append(Revert(sha, frozenset(names), undoes - names))
    return tuple(reverts)
