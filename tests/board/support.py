"""A browser without the rendering, and a way to fill a store. The benchmark uses both."""

import html
import re
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp
import msgspec
from msgspec.structs import replace

from bot.gate.records import ChangeRecord, VerdictRecord
from bot.store import kinds
from bot.store.records import Put


class Page(NamedTuple):
    status: int
    html: str
    url: str

    @property
    def text(self):
        return _text(self.html)

    def part(self, id):
        """The text of the section or step with this id."""
        found = re.search(rf'id="{id}".*?>(.*?)</(section|article)>', self.html, re.DOTALL)
        return _text(found[1]) if found else ""


def _text(markup):
    inline = re.sub(r"</?(code|a|b|bdi)\b[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inline)).split())


class Viewer:
    def __init__(self, session, url):
        self.session, self.url = session, url

    async def get(self, path, url=None):
        async with self.session.get((url or self.url) + path) as reply:
            return Page(reply.status, await reply.text(), reply.url.path_qs)


@asynccontextmanager
async def viewer(rig, login=None, url=None):
    """Signs in through the sandbox's OAuth pages, if given a login."""
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        browser = Viewer(session, url or rig.server.url)
        if login:
            rig.sandbox.browser.signed_in = login
            assert (await browser.get("/auth/login")).status == 200
        yield browser


async def fill(store, installation, model, changes=200):
    """Copies the change `model`, with its open pull requests and ledger rows, until there are so many."""
    records = store.records
    record = await records.get(installation, kinds.CHANGE, model, ChangeRecord)
    verdicts = await records.list(installation, kinds.VERDICT, VerdictRecord, tag=model)
    rows = await store.ledger.of_runs(installation, [model])
    puts, copies = [], []
    for number in range(len(await records.list(installation, kinds.CHANGE, ChangeRecord)), changes):
        name = f"{model}-{number}"
        puts.append(Put(installation, kinds.CHANGE, name, _renamed(record, model, name)))
        puts += [
            Put(
                installation, kinds.VERDICT, f"{each.key}{number:05}", _renamed(each.value, model, name), name
            )
            for each in verdicts
        ]
        copies += [replace(row, run_id=name, id=f"{row.id}-{number}") for row in rows]
    await records.put(*puts)
    await store.ledger.append(installation, copies)


def _renamed(value, old, new):
    text = msgspec.json.encode(value).decode().replace(f'"{old}"', f'"{new}"')
    return msgspec.json.decode(text, type=type(value))
