"""The REST API. Importing a module registers its routes."""

from bot.sandbox.auth import UNDECODABLE
from bot.sandbox.errors import Refusal, not_found
from bot.sandbox.rest import apps, code, evidence, people, protection, pulls
from bot.sandbox.rest.call import Call, Route, find_route

__all__ = ["Call", "apps", "code", "evidence", "find_route", "people", "protection", "pulls", "serve"]


def serve(route: Route, call: Call) -> object:
    """Check who is asking, then answer."""
    caller = call.caller
    if route.identity == "jwt" and caller.kind != "app":
        raise Refusal(401, UNDECODABLE)
    if route.identity == "token" and caller.kind == "app":
        raise Refusal(401, "Bad credentials")
    if route.identity == "token" and "repo" in call.params:
        _require_permission(route, call)
    call.exchange.status = route.status
    return route.handler(call)


def _require_permission(route: Route, call: Call) -> None:
    caller, repo, level = call.caller, call.repo, "read" if route.method == "GET" else "write"
    if not caller.sees(repo):
        raise not_found()
    if f"{call.params['owner']}/{call.params['repo']}".lower() != repo.full_name.lower():
        moved = Refusal(301, "Moved Permanently") if level == "read" else Refusal(307, "Temporary Redirect")
        before, _, after = str(call.url).partition("/repos/")
        rest = after[len(call.params["owner"]) + len(call.params["repo"]) + 1 :]
        moved.headers["location"] = f"{before}/repositories/{repo.id}{rest}"
        raise moved
    if any(caller.may(permission, level, repo) for permission in route.needs):
        return
    if caller.kind == "anonymous":
        raise Refusal(401, "Requires authentication")
    if caller.app is None:
        raise not_found()
    refusal = Refusal(403, "Resource not accessible by integration")
    refusal.headers["x-accepted-github-permissions"] = "; ".join(f"{name}={level}" for name in route.needs)
    raise refusal
