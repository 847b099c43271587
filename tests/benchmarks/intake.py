"""Durable intake of 25 KB webhooks, against a no-op Probot in the same run."""

import asyncio
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from statistics import median

import msgspec
from aiohttp.test_utils import unused_port

from tests.benchmarks.bench import ROOT, bench
from tests.benchmarks.estate import Estate
from tests.benchmarks.figures import Figure, Unavailable, scaled
from tests.conftest import empty_postgres

PROBOT = "probot@14.3.2"
PAYLOAD = 25_000
CONNECTIONS = 32
HERE = Path(__file__).parent


async def run(scale):
    if missing := [name for name in ("node", "npm", "wrk") if not shutil.which(name)]:
        raise Unavailable(f"install {' and '.join(missing)}")
    script = _install_probot()
    async with bench() as it:
        probot = await it.launch(["node", script], PORT=str(unused_port()))
        web = await it.start("web")
        requests = _record(it, scaled(100, scale))
        alone = await _compare(probot, web, requests, scaled(7, scale))
        await web.stop()

        # Its jobs read and write the sandbox, which shares the machine.
        it.sandbox.limits.enabled = False
        whole = await it.start("all")
        await it.drain()
        together = await _compare(probot, whole, requests, scaled(7, scale), it.drain)
    return [
        Figure("Probot, no-op", alone[0], "a second"),
        Figure("the web process", alone[1], "a second"),
        Figure("  against Probot", alone[2], "x", at_least=1.5),
        Figure("the all-in-one process, judging as well", together[1], "a second"),
        Figure("  against Probot", together[2], "x"),
        *await _on_postgres(script, scale),
    ]


async def _on_postgres(script, scale):
    if not (server := os.environ.get("HEADBOUND_TEST_POSTGRES")):
        return []
    with empty_postgres(server) as url:
        async with bench(url) as it:
            probot = await it.launch(["node", script], PORT=str(unused_port()))
            web = await it.start("web")
            _, rate, ratio = await _compare(probot, web, _record(it, scaled(100, scale)), scaled(7, scale))
    return [
        Figure("the web process on PostgreSQL", rate, "a second"),
        Figure("  against Probot", ratio, "x", at_least=1.5),
    ]


def _install_probot():
    folder = ROOT / ".cache" / PROBOT
    if not (folder / "node_modules" / "probot").exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = ["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", folder, PROBOT]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise Unavailable(f"npm could not fetch {PROBOT}: {done.stderr.strip()}")
    return shutil.copy(HERE / "probot.mjs", folder)


def _record(it, pulls):
    """The webhooks of pull requests' lives, as the sandbox sends them: most are check runs."""
    webhooks = it.sandbox.webhooks
    webhooks.mode = "drop"
    estate = Estate(it.rig, repositories=10)
    webhooks.mode = "hold"
    pinned, ordinary = estate.fill(pulls)
    for pull in pinned + ordinary:
        it.world.set_status(pull.repo, pull.head_sha, "coverage")
        it.world.comment(pull, "Looks good.", by=estate.reviewer)
    estate.review(ordinary)
    deliveries, webhooks.held, webhooks.mode = webhooks.held, [], "send"

    path = it.folder / "requests"
    with path.open("wb") as file:
        for delivery in deliveries:
            headers, body = replace(delivery, body=_padded(delivery)).request()
            headers |= {"Host": "127.0.0.1", "Content-Length": len(body)}
            head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            request = f"POST /webhook HTTP/1.1\r\n{head}\r\n".encode() + body
            file.write(b"%d\n%s" % (len(request), request))
    return path


def _padded(delivery):
    """With links, which are most of a real payload."""
    link = "https://api.github.com/repos/acme/service/issues/comments{/number}"
    count = (PAYLOAD - len(delivery.body)) // len(f'"link_000_url":"{link}",')
    return msgspec.json.encode(delivery.payload | {f"link_{each:03}_url": link for each in range(count)})


async def _compare(probot, bot, requests, rounds, rest=None):
    """Medians of each rate and of their ratio, over alternating rounds. The first only warms them up."""
    rates = []
    for _ in range(1 + rounds):
        theirs, ours = [await _rate(program, requests) for program in (probot, bot)]
        rates.append((theirs, ours, ours / theirs))
        if rest:
            await rest()
    return [median(column) for column in zip(*rates[1:], strict=True)]


async def _rate(program, requests):
    command = [
        "wrk",
        "-t1",
        f"-c{CONNECTIONS}",
        "-d2s",
        "-s",
        HERE / "intake.lua",
        program.url,
        "--",
        requests,
    ]
    output = await asyncio.to_thread(subprocess.check_output, command, text=True)
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    return float(re.search(r"Requests/sec:\s*(\S+)", output)[1])
