"""A small organisation with one open pull request, an installed App, and a plain HTTP client."""

import json
from typing import Any, NamedTuple

import jwt
from aiohttp import web

from bot.sandbox.webhooks import NEEDS
from bot.sandbox.world.apps import signing_key

PERMISSIONS = dict.fromkeys(NEEDS.values(), "read") | {"statuses": "write", "pull_requests": "write"}
SECRET = "hook-secret"


class Reply(NamedTuple):
    status: int
    body: Any
    headers: Any


class Hub:
    def __init__(self, sandbox, session):
        self.sandbox, self.session = sandbox, session
        self.clock, self.limits, self.faults = sandbox.clock, sandbox.limits, sandbox.faults
        self.webhooks = sandbox.webhooks
        world = self.world = sandbox.world
        world.add_org("acme")
        world.add_user("cora", "acme", "admin", teams=["leads"])
        world.add_user("rita", "acme")
        world.add_user("olga", "acme", "read")
        world.add_user("stranger")
        self.repo = world.create_repo("acme/api")
        self.base = world.commit(self.repo, by="cora", write={"README.md": "api\n", "src/a.py": "A = 1\n"})
        self.head = self.commit({"src/a.py": "A = 2\n"})
        self.pull = world.open_pull(self.repo, "work", by="rita")
        self.app = world.add_app("gate", permissions=PERMISSIONS, events=NEEDS, webhook_secret=SECRET)
        self.installation = world.install(self.app, "acme")
        self.admin = world.user_token("cora")
        self.received = []
        self.receiver_status = 202
        self._token = None

    def commit(self, write=None, branch="work", **more):
        return self.world.commit(self.repo, branch, by="rita", write=write, **more)

    def open(self, branch, **more):
        self.commit({f"{branch}.txt": branch}, branch)
        return self.world.open_pull(self.repo, branch, by="rita", **more)

    def jwt(self, issued=-60, expires=540, key="gate"):
        now = int(self.clock())
        claims = {"iss": str(self.app.id), "iat": now + issued, "exp": now + expires}
        return jwt.encode(claims, jwt.Key.load(signing_key(key), "RS256"))

    async def mint(self, body=None, installation=None):
        path = f"/app/installations/{(installation or self.installation).id}/access_tokens"
        return await self.call("POST", path, body, token=self.jwt())

    async def call(self, method, path, body=None, *, token=None, headers=None, **options):
        """As the installation, unless `token` is given; "" is anonymous. `~` is /repos/acme/api."""
        if token is None:
            token = self._token = self._token or (await self.mint()).body["token"]
        url = path if "://" in path else self.sandbox.api_url + path.replace("~", "/repos/acme/api")
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        async with self.session.request(method, url, json=body, headers=headers, **options) as response:
            data = await response.read()
            is_json = response.content_type == "application/json"
            return Reply(response.status, json.loads(data) if is_json else data, response.headers)

    async def get(self, path, **options):
        reply = await self.call("GET", path, **options)
        assert reply.status == 200, reply
        return reply.body

    async def status_of(self, method, path, body=None, **options):
        return (await self.call(method, path, body, **options)).status

    async def pages(self, path, **options):
        pages = []
        while path:
            reply = await self.call("GET", path, **options)
            pages.append(reply.body)
            links = reply.headers.get("link", "").split(", ")
            path = next((link[1 : link.index(">")] for link in links if 'rel="next"' in link), None)
        return pages

    async def receive(self, request):
        self.received.append((request.headers, await request.read()))
        return web.Response(status=self.receiver_status)

    async def events(self):
        """The webhooks that arrived since the last call, as (event.action, payload)."""
        await self.webhooks.flush()
        arrived, self.received = self.received, []
        payloads = [(headers["X-GitHub-Event"], json.loads(body)) for headers, body in arrived]
        return [(".".join(filter(None, [name, it.get("action")])), it) for name, it in payloads]

    async def kinds(self):
        return [kind for kind, _ in await self.events()]

    async def payload(self, kind):
        """The last webhook of this kind since the last call."""
        return dict(await self.events())[kind]
