"""The board's overview with 200 changes and their 600 open pull requests."""

import time
from statistics import median

from tests.benchmarks.bench import bench
from tests.benchmarks.estate import Estate
from tests.benchmarks.figures import Figure, scaled
from tests.board.support import viewer


async def run(scale):
    async with bench() as it:
        it.sandbox.limits.enabled = False
        estate, changes, app = Estate(it.rig, scaled(30, scale)), scaled(200, scale), it.rig.stage.app
        estate.review(estate.pinned(changes)[::2])
        bot = await it.start(GITHUB_CLIENT_ID=app.client_id, GITHUB_CLIENT_SECRET=app.client_secret)
        app.callback_urls = [f"{bot.url}/auth/callback"]
        await it.drain()
        async with viewer(it.rig, estate.lead, bot.url) as browser:
            return [
                Figure(name, await _load(browser, path, holding) * 1000, "ms", at_most=200)
                for name, path, holding in (
                    (f"the overview of {changes} changes", "/board/acme", f"change{changes - 1}"),
                    ("one change", "/board/acme/changes/change0", "service0-part0x0"),
                )
            ]


async def _load(browser, path, holding):
    times = []
    for _ in range(11):
        start = time.perf_counter()
        page = await browser.get(path)
        times.append(time.perf_counter() - start)
        assert page.status == 200 and holding in page.html
    return median(times)
