"""git's smart HTTP protocol, so that plain `git clone`, `fetch` and `push` work."""

import asyncio
import os
from collections.abc import Iterable

from aiohttp import web

from bot.sandbox.auth import authenticate
from bot.sandbox.errors import Refusal
from bot.sandbox.git import HEADS, ZERO
from bot.sandbox.model import Account, Repo
from bot.sandbox.world import World, rules

FETCH, PUSH = "git-upload-pack", "git-receive-pack"
FLUSH = b"0000"
_UPLOAD = ("-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true", "upload-pack")
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="GitHub"'}


class SmartHttp:
    """git serves fetches. Pushes move their refs through the world, which is how they come to have an
    actor, obey protection and send webhooks."""

    def __init__(self, world: World) -> None:
        self.world = world

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/{owner}/{repo}/info/refs", self.advertise),
            web.post(f"/{{owner}}/{{repo}}/{FETCH}", self.fetch),
            web.post(f"/{{owner}}/{{repo}}/{PUSH}", self.push),
        ]

    async def advertise(self, request: web.Request) -> web.Response:
        service = request.query.get("service")
        if service not in (FETCH, PUSH):
            raise web.HTTPForbidden(text="Only the smart HTTP protocol is served.")
        repo, _ = self._authorise(request, "read" if service == FETCH else "write")
        if service == FETCH:
            refs = await _git(request, repo, *_UPLOAD, "--stateless-rpc", "--advertise-refs", ".")
        else:
            first, *others = [f"{sha} {ref}" for ref, sha in repo.git.refs.items()] or [
                f"{ZERO} capabilities^{{}}"
            ]
            refs = _packets([f"{first}\0report-status delete-refs ofs-delta", *others])
        body = _packets([f"# service={service}"]) + refs
        return web.Response(body=body, content_type=f"application/x-{service}-advertisement")

    async def fetch(self, request: web.Request) -> web.Response:
        repo, _ = self._authorise(request, "read")
        pack = await _git(request, repo, *_UPLOAD, "--stateless-rpc", ".", stdin=await request.read())
        return web.Response(body=pack, content_type=f"application/x-{FETCH}-result")

    async def push(self, request: web.Request) -> web.Response:
        repo, actor = self._authorise(request, "write")
        assert actor  # writing needs a token
        commands, pack = _split_push(await request.read())
        if pack:
            await _git(request, repo, "unpack-objects", "-q", stdin=pack)
        report = ["unpack ok"]
        for old, new, ref in commands:
            try:
                self._update(repo, actor, ref, old, None if new == ZERO else new)
                report.append(f"ok {ref}")
            except Refusal as refusal:
                report.append(f"ng {ref} {refusal.message}")
        return web.Response(body=_packets(report), content_type=f"application/x-{PUSH}-result")

    def _update(self, repo: Repo, actor: Account, ref: str, old: str, new: str | None) -> None:
        if not ref.startswith((HEADS, "refs/tags/")):
            raise Refusal(403, "deny updating a hidden ref")
        if repo.git.refs.get(ref, ZERO) != old:
            raise Refusal(409, "the ref has moved; fetch first")
        if new:
            self.world.commit_id(repo, new)
        if ref.startswith(HEADS):
            for violation in rules.push_violations(repo, ref.removeprefix(HEADS), new, actor):
                raise Refusal(403, f"push declined due to repository rule violations: {violation}")
        self.world.move_ref(repo, ref, new, actor)

    def _authorise(self, request: web.Request, level: str) -> tuple[Repo, Account | None]:
        try:
            caller = authenticate(self.world, request.headers.get("Authorization"))
        except Refusal as refusal:
            raise web.HTTPUnauthorized(text=refusal.message, headers=_CHALLENGE) from refusal
        name = f"{request.match_info['owner']}/{request.match_info['repo'].removesuffix('.git')}"
        repo = self.world.find_repo(name)
        if repo and caller.may("contents", level, repo):
            return repo, caller.account
        if caller.kind == "anonymous":
            raise web.HTTPUnauthorized(headers=_CHALLENGE)
        if repo and caller.sees(repo):
            raise web.HTTPForbidden(text=f"Permission to {name} denied.")
        raise web.HTTPNotFound(text="Repository not found.")


async def _git(request: web.Request, repo: Repo, *arguments: str, stdin: bytes = b"") -> bytes:
    pipe = asyncio.subprocess.PIPE
    protocol = request.headers.get("Git-Protocol", "")
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_DIR": ".", "GIT_PROTOCOL": protocol}
    process = await asyncio.create_subprocess_exec(
        "git", *arguments, cwd=repo.git.path, env=environment, stdin=pipe, stdout=pipe, stderr=pipe
    )
    output, complaint = await process.communicate(stdin)
    if process.returncode and not output:
        raise web.HTTPBadRequest(text=complaint.decode(errors="replace"))
    return output


def _packets(lines: Iterable[str]) -> bytes:
    encoded = (f"{line}\n".encode() for line in lines)
    return b"".join(b"%04x%s" % (len(line) + 4, line) for line in encoded) + FLUSH


def _split_push(data: bytes) -> tuple[list[tuple[str, str, str]], bytes]:
    """The `old new ref` commands of a push, and the pack that follows them."""
    commands, start = [], 0
    try:
        while (length := int(data[start : start + 4], 16)) > 4:
            words = data[start + 4 : start + length].partition(b"\0")[0].decode().split()
            if words[:1] != ["shallow"]:
                old, new, ref = words
                commands.append((old, new, ref))
            start += length
    except ValueError as error:
        raise web.HTTPBadRequest(text="This is not a git push.") from error
    return commands, data[start + 4 :]
