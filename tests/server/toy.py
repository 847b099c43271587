"""A real server with toy jobs. Run as a module, it is `headbound serve` with those jobs: toy ROLE."""

import asyncio
import functools
import hmac
import json
import os
import sys
import uuid
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.cli import serve
from bot.server import Server
from bot.settings import Settings
from bot.store.inbox import Delivery, Signal, Subject, Wake

SECRET = "correct horse battery"


@functools.cache
def private_key():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


def environment(database_url, **more):
    return {
        "GITHUB_APP_ID": "1",
        "GITHUB_PRIVATE_KEY": private_key(),
        "GITHUB_WEBHOOK_SECRET": SECRET,
        "DATABASE_URL": database_url,
        "HEADBOUND_HOST": "127.0.0.1",
        "PORT": "0",
        **more,
    }


def signed(body, *, event="toy", delivery=None, secret=SECRET):
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }


class Payload(msgspec.Struct):
    key: str
    kind: str = "toy"
    note: str | None = None
    installation: int = 1


def route(event, delivery_id, body, now):
    if event not in ("toy", "signal"):
        return Delivery(delivery_id)
    it = msgspec.json.decode(body, type=Payload)
    if event == "signal":
        return Delivery(delivery_id, signals=(Signal(it.installation, it.key, it.note),))
    return Delivery(delivery_id, wakes=(Wake(Subject(it.installation, it.kind, it.key), it.note),))


class Jobs:
    def __init__(self, **handlers):
        self.handlers = handlers

    def __call__(self, settings, app, store, clock):
        return self

    async def start(self):
        pass


async def journal(job):
    """Writes down its beginning and its end. Between them it waits while a file named for it exists."""
    folder = Path(os.environ["TOY_FOLDER"])

    def write(step, **more):
        line = {"step": step, "key": job.subject.key, "pid": os.getpid(), "notes": job.notes}
        with (folder / "journal").open("a") as file:
            file.write(json.dumps(line | {"priority": job.priority} | more) + "\n")

    write("began")
    while (folder / f"hold-{job.subject.key}").exists():
        await asyncio.sleep(0.02)
    write("ended", owned=await job.owned())


if __name__ == "__main__":
    settings = msgspec.structs.replace(Settings.from_env(os.environ), role=sys.argv[1])
    serve.run_loop(serve.serve(Server(settings, jobs=Jobs(toy=journal), route=route)))
