"""Payloads that GitHub really sent, through the real receiver."""

import hmac
import json
import logging

import aiohttp
import pytest

from tests.conformance import published
from tests.replay.support import story


@pytest.mark.parametrize("installed", [False, True], ids=["as_published", "to_our_installation"])
async def test_every_example_is_accepted_and_nothing_crashes(installed, caplog):
    """Most examples name no installation, and so ask for nothing. With ours, they set the real jobs going."""
    events = json.loads(published.read(published.EXAMPLES))
    examples = [(event["name"], payload) for event in events for payload in event["examples"]]
    assert len(examples) > 300
    refused = []
    async with story() as rig, aiohttp.ClientSession() as session:
        [installation] = rig.stage.app.installations
        requests_before = len(rig.sandbox.requests)
        async with rig.server.paused():
            for number, (event, payload) in enumerate(examples):
                if installed:
                    payload["installation"] = (payload.get("installation") or {}) | {"id": installation.id}
                body = json.dumps(payload).encode()
                signature = hmac.digest(rig.settings.webhook_secret.encode(), body, "sha256").hex()
                headers = {
                    "Content-Type": "application/json",
                    "X-GitHub-Event": event,
                    "X-GitHub-Delivery": f"example-{number}",
                    "X-Hub-Signature-256": f"sha256={signature}",
                }
                async with session.post(f"{rig.server.url}/webhook", data=body, headers=headers) as response:
                    if response.status != 202:
                        refused.append((event, payload.get("action"), response.status, await response.text()))
        await rig.settle()
        assert len(rig.sandbox.requests) > requests_before
    assert refused == []
    assert [record.getMessage() for record in caplog.records if record.levelno >= logging.ERROR] == []
