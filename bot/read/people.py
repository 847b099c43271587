"""Teams and access. Read afresh each time, so that whoever loses access loses the vote."""

from collections.abc import Iterable

from bot.judge.findings import ADMINISTRATORS
from bot.judge.snapshot import GHOST, Group, is_bot
from bot.read import topics
from bot.read.repos import Repo
from bot.read.session import Incomplete, Session, every


async def permission(session: Session, repo: Repo, login: str) -> str | None:
    if is_bot(login) or login == GHOST:
        return None
    session.topics.update((topics.ACCESS, topics.access(login)))
    found = await session.ask("access", login=login, **repo.at)
    edges = found["edges"] if found else ()
    return next((edge["permission"] for edge in edges if edge["node"]["login"].lower() == login), None)


async def can_write(session: Session, repo: Repo, login: str) -> bool:
    return await permission(session, repo, login) in ("WRITE", "MAINTAIN", "ADMIN")


async def read_group(
    session: Session, name: str, repos: list[Repo], involved: Iterable[str] = ()
) -> Group | None:
    """A bare name is a team, else a login with access to one of `repos`, the coordinating one first."""
    if name == ADMINISTRATORS:
        logins = sorted(set(involved))
        levels = await every(permission(session, repos[0], login) for login in logins)
        return Group(
            frozenset(login for login, level in zip(logins, levels, strict=True) if level == "ADMIN")
        )
    if is_bot(name):
        return Group(frozenset({name}))
    session.topics.add(topics.ACCESS)
    organisation, _, slug = name.rpartition("/")
    team = {"owner": organisation or repos[0].owner, "login": slug}
    if first := await session.ask("team", cursor=None, **team):
        return Group(
            frozenset(node["login"].lower() for node in await session.nodes("team", first, **team)), True
        )
    withheld = None
    for repo in () if organisation else repos:
        try:
            if await permission(session, repo, name):
                return Group(frozenset({name}))
        except Incomplete as error:  # a person's token is told only where that person may push
            withheld = error
    if withheld:
        raise withheld
    return None


async def read_groups(
    session: Session, names: Iterable[str], repos: list[Repo], involved: set[str]
) -> dict[str, Group]:
    """`involved` are the logins whose membership could matter."""
    wanted = sorted(set(names))
    if wanted:
        session.topics.update(topics.access(login) for login in involved)
    groups = await every(read_group(session, name, repos, involved) for name in wanted)
    return {name: group for name, group in zip(wanted, groups, strict=True) if group}
