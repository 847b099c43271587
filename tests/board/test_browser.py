"""In Chromium. Set BOARD_SCREENSHOTS to a folder to look at the pages."""

import json
import os
import shutil

import pytest

from bot.ledger.rows import Row
from tests.board.ledgers import trial
from tests.replay.support import story

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "\"'></svg></title><img id=hit src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"
LONG = "W" * 90
PAGES = {
    "changes": "",
    "change": "/changes/hostile",
    "broken": "/changes/%3Cb%20id=hit%3E",
    "report": "/report",
}


@pytest.fixture
async def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    try:
        from playwright.async_api import async_playwright
    except ImportError:
        chromium = None
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH, and playwright")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield await browser.new_page()
        await browser.close()


def hostile_events():
    plan = {
        "change_id": "hostile",
        "contract_revision": "rev-1",
        "coordinator": "leads",
        "invariants": [MARKUP, "right\u202eto left", LONG * 3],
        "compatibility": {"accepted": MARKUP},
        "repositories": [{"name": "api", "base": "$api0", "owns": ["docs"], "checks": [MARKUP]}],
        "sequence": [
            {"name": LONG, "repo": "api", "proof": [MARKUP + LONG]},
            *({"name": f"api-{number}", "owns": [f"part{number}"], "after": [LONG]} for number in range(3)),
            {"name": "api-later", "after": ["api-0"]},
            {"name": "api-last", "cleanup": True},
        ],
        "remove_after": "quiet",
    }
    files = {"changes/hostile.yml": json.dumps(plan), "changes/<b id=hit>.yml": json.dumps({MARKUP: 1})}
    pin = {"Change": "hostile@$plan2", "Step": LONG}
    paths = {"<img id=hit src=x>\u202e.py": "x", f"{LONG}/{LONG}": "x"}
    return [
        {"commit": {"repo": "plans", "as": "plan2", "message": MARKUP, "write": files}},
        {
            "commit": {
                "repo": "api",
                "branch": "bad",
                "as": "b1",
                "by": "hugo",
                "write": paths,
                "trailers": pin,
            }
        },
        {"open": {"repo": "api", "branch": "bad", "as": "bad", "by": "hugo", "title": MARKUP + LONG}},
        {"check": {"at": "b1", "name": [MARKUP, MARKUP + LONG], "result": "failure", "took": "3m"}},
        {"comment": {"pr": "bad", "by": "hugo", "text": f"/wait @dana 1h {MARKUP}"}},
    ]


async def test_in_a_browser_with_hostile_names(page):
    faults, requests = [], []
    async with story("_ready.yml") as rig:
        await rig.play(json.dumps(hostile_events()))
        now, board = rig.clock(), f"{rig.server.url}/board/acme"
        names = {
            "name": MARKUP,
            "role_version": f"{MARKUP}@{LONG}",
            "task_type": MARKUP,
            "mode": "single_owner",
        }
        rows = [
            Row(MARKUP + LONG, stage, MARKUP, now - 60, now, "failed", **names)
            for stage in (MARKUP, "verdict")
        ]
        await rig.server.store.ledger.append(rig.stage.installation.id, [*rows, *trial(now)])

        await page.goto(f"{board}/changes/hostile")
        await page.get_by_role("link", name="Sign in with GitHub").press("Enter")
        await page.get_by_role("link", name="cora").press("Enter")
        await page.wait_for_url(f"{board}/changes/hostile")
        page.on(
            "console", lambda message: "favicon" in message.location["url"] or faults.append(message.text)
        )
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda request: requests.append(request.url))

        for name, path in PAGES.items():
            reply = await page.goto(board + path)
            assert (reply.status, reply.headers["content-security-policy"][:18]) == (
                200,
                "default-src 'none'",
            )
            await page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            text = await page.inner_text("main")
            assert "<img id=hit" in text and "\u202e" not in text
            assert await page.locator("#hit, script, [style]").count() == 0
            backgrounds = set()
            for scheme, width in (("light", 1200), ("dark", 340)):
                await page.emulate_media(color_scheme=scheme)
                await page.set_viewport_size({"width": width, "height": 800})
                if folder := os.environ.get("BOARD_SCREENSHOTS"):
                    await page.screenshot(path=f"{folder}/{name}-{scheme}-{width}.png", full_page=True)
                assert await page.evaluate("document.documentElement.scrollWidth") <= width, (name, width)
                assert await page.locator(".sequence:visible").count() == (name == "change")
                backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert len(backgrounds) == 2

        # By keyboard: past the header, to the picture's first step, and to its card.
        await page.goto(f"{board}/changes/hostile")
        for key in ("Tab", "Enter", "Tab", "Tab", "Enter"):
            await page.keyboard.press(key)
        await page.wait_for_url("**#step-1")
        assert LONG in await page.inner_text(":target h3")
        assert faults == []
        assert all(url.startswith(rig.server.url) for url in requests)

        await page.get_by_role("button", name="Sign out").press("Enter")
        await page.get_by_role("link", name="Sign in with GitHub").wait_for()
        assert (await page.goto(board)).status == 401
