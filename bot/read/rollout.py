"""What an environment runs, and since when it has had a step."""

from collections.abc import AsyncIterator, Set

from bot.clock import from_iso
from bot.judge.runs import ACTIONS
from bot.judge.snapshot import Deployment, Rollout
from bot.read import topics
from bot.read.history import contains
from bot.read.repos import Repo
from bot.read.session import Node, Session, login_of

FAILED = ("failure", "error")
DEEPEST_PAGE = 10  # of twenty deployments


async def _is_by_workflow(session: Session, repo: Repo, deployment: int) -> bool:
    """GitHub credits a job's deployment to whoever set the workflow off, as an agent does by merging."""

    async def read() -> bool:
        found = await session.github.get("/repos/{owner}/{repo}/deployments/{id}", id=deployment, **repo.at)
        return f"{(found.get('performed_via_github_app') or {}).get('slug')}[bot]" == ACTIONS

    return await session.memory.recall(("by workflow", repo.id, deployment), read)


async def _deployment(session: Session, repo: Repo, node: Node, agents: Set[str]) -> Deployment | None:
    """None for an agent's. `inactive` only says that something replaced it, so the result is the one before."""
    by = login_of(node["creator"])
    if by in agents:
        if not await _is_by_workflow(session, repo, node["databaseId"]):
            return None
        agents = agents - {by}
    statuses = sorted(node["statuses"]["nodes"], key=lambda status: status["createdAt"])
    statuses += filter(None, [node["latestStatus"]])
    theirs = [
        each for each in statuses if each["state"] != "INACTIVE" and login_of(each["creator"]) not in agents
    ]
    last = theirs[-1] if theirs else {"state": "pending", "createdAt": node["createdAt"], "logUrl": None}
    return Deployment(
        id=node["databaseId"],
        commit=node["commitOid"],
        environment=node["environment"],
        result=last["state"].lower(),
        by=by,
        at=from_iso(last["createdAt"]),
        url=last["logUrl"] or "",
    )


async def _newest_first(session: Session, repo: Repo, environment: str) -> AsyncIterator[list[Node]]:
    named = await session.nodes("environments", **repo.at)
    spellings = {environment, environment.lower(), environment.capitalize()}
    spellings.update(each["name"] for each in named if each["name"].lower() == environment.lower())
    cursor = None
    for _ in range(DEEPEST_PAGE):
        page = await session.ask(
            "deployments", environments=tuple(sorted(spellings)), cursor=cursor, **repo.at
        )
        nodes = page["nodes"] if page else []
        session.seen.items(
            topics.deployment(repo.id, environment),
            (
                (node["databaseId"], from_iso(node["latestStatus"]["createdAt"]))
                for node in nodes
                if node["latestStatus"]
            ),
        )
        yield nodes
        if not page or not page["pageInfo"]["hasNextPage"]:
            return
        cursor = page["pageInfo"]["endCursor"]


async def read_rollout(
    session: Session, repo: Repo, environment: str, landing: str | None, agents: Set[str], *, dated: bool
) -> Rollout:
    """`landing` is the step's commit, once merged. Only if `dated` is it traced back past the live deployment."""
    session.topics.add(topics.deployment(repo.id, environment))
    ever, live, failed, since = False, None, None, None
    async for nodes in _newest_first(session, repo, environment):
        ever |= bool(nodes)
        if landing is None:
            break
        torn_down = {
            node["databaseId"] for node in nodes if (node["latestStatus"] or {}).get("state") == "INACTIVE"
        }
        ours = filter(None, [await _deployment(session, repo, node, agents) for node in nodes])
        # By the time of its result: a rollback may be an old deployment that succeeds again.
        for each in sorted(ours, key=lambda each: (each.at, each.id), reverse=True):
            if (
                each.result in FAILED
                and not (live or failed)
                and await contains(session, repo, each.commit, landing)
            ):
                failed = each
            if each.result != "success":
                continue
            has_it = (live or each.id not in torn_down) and await contains(
                session, repo, each.commit, landing
            )
            live, since = live or each, each.at if has_it else since
            if not (has_it and dated):
                return Rollout(ever_deployed=True, live=live, contains_step_since=since, failed=failed)
    return Rollout(ever_deployed=ever, live=live, contains_step_since=since, failed=failed)
