"""Signed webhooks: who gets which, sending them, and the App's delivery log."""

import asyncio
import hmac
import itertools
import random
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urlencode

import aiohttp
import msgspec

from bot.sandbox.model import App, Event, Installation, Json
from bot.sandbox.shapes.payloads import payload
from bot.sandbox.world import World

Mode = Literal["send", "drop", "hold", "fail"]
MAX_PAYLOAD = 25 * 1024 * 1024
LOG_SECONDS = 3 * 86400
# An App gets an event only if it subscribes and can read this.
NEEDS = {
    "push": "contents",
    "status": "statuses",
    "issue_comment": "issues",
    "merge_group": "merge_queues",
    "repository": "metadata",
    "workflow_run": "actions",
    **dict.fromkeys(("pull_request", "pull_request_review"), "pull_requests"),
    **dict.fromkeys(("check_run", "check_suite"), "checks"),
    **dict.fromkeys(("deployment", "deployment_status"), "deployments"),
    **dict.fromkeys(("member", "membership", "team", "organization"), "members"),
}


@dataclass(eq=False)
class Delivery:
    guid: str
    event: str
    action: str | None
    body: bytes
    app: App
    installation_id: int
    repository_id: int | None
    redelivery: bool = False
    id: int = 0  # of one attempt, given when it is logged
    delivered_at: float = 0
    status_code: int = 0  # 0: the receiver could not be reached, or did not answer in time

    @property
    def payload(self) -> Json:
        return msgspec.json.decode(self.body, type=Json)

    def request(self) -> tuple[dict[str, str], bytes]:
        is_json = self.app.webhook_content_type == "json"
        body = self.body if is_json else urlencode({"payload": self.body}).encode()
        headers = {
            "Content-Type": "application/json" if is_json else "application/x-www-form-urlencoded",
            "User-Agent": "GitHub-Hookshot/sandbox",
            "X-GitHub-Event": self.event,
            "X-GitHub-Delivery": self.guid,
            "X-GitHub-Hook-ID": str(self.app.id + 1),
            "X-GitHub-Hook-Installation-Target-Type": "integration",
            "X-GitHub-Hook-Installation-Target-ID": str(self.app.id),
        }
        if secret := self.app.webhook_secret:
            headers["X-Hub-Signature"] = f"sha1={hmac.digest(secret.encode(), body, 'sha1').hex()}"
            headers["X-Hub-Signature-256"] = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
        return headers, body


class Webhooks:
    """Sends in the background, in order, and never retries. An App with no URL gets nothing.

    `mode` decides the fate of new deliveries: "drop" leaves no trace, "hold" keeps them for `release`,
    and "fail" logs them as failed without sending, so that the App can ask for them again.
    """

    def __init__(self, world: World, session: aiohttp.ClientSession) -> None:
        self.mode: Mode = "send"
        self.concurrency = 1
        self.timeout = 10.0
        self.held: list[Delivery] = []
        self.log: list[Delivery] = []  # attempts, oldest first
        self.observers: list[Callable[[Delivery], None]] = []  # called once per delivery, whatever its fate
        self._world = world
        self._session = session
        self._queue: deque[Delivery] = deque()
        self._senders: set[asyncio.Task[None]] = set()
        self._attempt_ids = itertools.count(90_000_000_000)
        self._disturbance = (random.Random(0), 0.0, 0.0, 0.0, 0.0)
        world.listeners.append(self._on_event)

    @property
    def idle(self) -> bool:
        return all(sender.done() for sender in self._senders)

    async def flush(self) -> None:
        """Return once everything that is not held has been sent and answered."""
        while not self.idle:
            await asyncio.gather(*map(asyncio.shield, self._senders))

    def release(self, how: Literal["deliver", "reverse", "twice"] = "deliver") -> None:
        """Send the held deliveries, and go back to normal."""
        held, self.held, self.mode = self.held, [], "send"
        for delivery in {"deliver": held, "reverse": held[::-1], "twice": held * 2}[how]:
            self.send(delivery)

    def disturb(
        self, *, seed: int = 0, drop: float = 0, fail: float = 0, repeat: float = 0, reorder: float = 0
    ) -> None:
        """From now on, mistreat these shares of deliveries. With no arguments, stop."""
        self._disturbance = (random.Random(seed), drop, fail, repeat, reorder)

    def attempts(self, app: App) -> list[Delivery]:
        """What the App's delivery log shows, newest first."""
        since = self._world.now() - LOG_SECONDS
        return [each for each in reversed(self.log) if each.app is app and each.delivered_at >= since]

    def redeliver(self, attempt: Delivery) -> None:
        self._dispatch(replace(attempt, redelivery=True))

    def send(self, delivery: Delivery, position: int | None = None) -> None:
        self._queue.insert(len(self._queue) if position is None else position, delivery)
        self._senders = {sender for sender in self._senders if not sender.done()}
        if len(self._senders) < self.concurrency:
            self._senders.add(asyncio.create_task(self._drain()))

    async def close(self) -> None:
        self.mode = "drop"
        for sender in self._senders:
            sender.cancel()
        await asyncio.gather(*self._senders, return_exceptions=True)

    def _on_event(self, event: Event) -> None:
        for installation in self._audience(event):
            if not installation.app.webhook_url:
                continue
            body = msgspec.json.encode(payload(self._world, event, installation))
            if len(body) > MAX_PAYLOAD:
                continue
            source = (installation.app, installation.id, event.repo.id if event.repo else None)
            delivery = Delivery(str(uuid.uuid4()), event.name, event.action, body, *source)
            for observer in self.observers:
                observer(delivery)
            self._dispatch(delivery)

    def _audience(self, event: Event) -> list[Installation]:
        if isinstance(event.subject, Installation):
            return [event.subject]
        return [
            each
            for each in self._world.installations.values()
            if (each.covers(event.repo) if event.repo else each.account is event.extra["org"])
            if each.suspended_at is None
            and event.name in each.events
            and NEEDS[event.name] in each.permissions
        ]

    def _dispatch(self, delivery: Delivery) -> None:
        chance, drop, fail, repeat, reorder = self._disturbance
        if self.mode == "hold":
            self.held.append(delivery)
        elif self.mode == "fail" or chance.random() < fail:
            self._record(delivery, 502)
        elif self.mode == "send" and chance.random() >= drop:
            for _ in range(2 if chance.random() < repeat else 1):
                self.send(
                    delivery, chance.randint(0, len(self._queue)) if chance.random() < reorder else None
                )

    async def _drain(self) -> None:
        while self._queue:
            delivery = self._queue.popleft()
            self._record(delivery, await self._post(delivery))

    async def _post(self, delivery: Delivery) -> int:
        headers, body = delivery.request()
        url, timeout = delivery.app.webhook_url or "", aiohttp.ClientTimeout(self.timeout)
        try:
            async with self._session.post(
                url, data=body, headers=headers, timeout=timeout, allow_redirects=False
            ) as response:
                await response.read()
                return response.status
        except (aiohttp.ClientError, TimeoutError):
            return 0

    def _record(self, delivery: Delivery, status_code: int) -> None:
        number, now = next(self._attempt_ids), self._world.now()
        self.log.append(replace(delivery, id=number, delivered_at=now, status_code=status_code))
