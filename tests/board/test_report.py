from bot.ledger.rows import Row
from bot.ledger.timeline import timeline
from bot.web.board import report
from bot.web.board.chart import chart
from tests.board.ledgers import trial
from tests.board.support import viewer
from tests.replay.support import story


async def test_comparisons_appear_only_for_a_team_that_has_them(database_url, monkeypatch):
    async with story("_ready.yml", database_url=database_url) as rig, viewer(rig, "cora") as browser:
        page = await browser.get("/board/acme/report")
        assert "First-review acceptance 100%" in page.part("figures")
        assert "Handoff failures no data: no handoff rows" in page.part("figures")
        assert page.part("modes") == page.part("roles") == ""

        old = Row("ancient", "build", "one", rig.clock() - 40 * 86400, rig.clock() - 39 * 86400, "ok")
        await rig.server.store.ledger.append(rig.stage.installation.id, [old, *trial(rig.clock())])
        page = await browser.get("/board/acme/report?days=x&page=-1")
        assert "13 runs" in page.text and "Page 1 of 2" in page.text
        assert "Handoff failures 25% 3 of 12" in page.part("figures")
        assert "Parallel 22m 30s 6 of 6 finished" in page.part("modes")
        assert "Single owner 1h 2m 6 of 6 finished" in page.part("modes")
        assert "parallel finished sooner" in page.part("modes")
        assert "2 (canary) 100% 6 steps" in page.part("roles") and "1 (main) 0% 6 steps" in page.part("roles")
        assert "ancient" in (await browser.get("/board/acme/report?days=all&page=99")).text

        monkeypatch.setattr(report, "MOST_RUNS", 3)
        page = await browser.get("/board/acme/report")
        assert "3 runs" in page.text and "some runs are left out" in page.text


def marks(drawn):
    return {track.name: [(mark.kind, mark.x, mark.width) for mark in track.marks] for track in drawn.tracks}


def test_overlap_waiting_and_repeats_are_drawn_to_scale():
    [drawn] = map(
        chart, timeline([row for row in trial(86400) if row.run_id == "run-0" and row.stage != "handoff"])
    )
    assert marks(drawn) == {
        "a": [("work", 0, 100)],
        "b": [("waiting", 50, 25), ("repeated", 30, 20), ("failed", 5, 20)],
    }
    assert [(mark.x, mark.width) for mark in drawn.overlap] == [(5, 20), (30, 20)]
    assert [tick.label for tick in drawn.ticks] == ["0s", "5m", "10m", "15m", "20m"]


def test_days_of_silence_are_shortened_and_labelled():
    later = 400 + 3 * 86400
    rows = [Row("r", "build", "a", 0, 400, "ok"), Row("r", "build", "a", later, later + 400, "ok")]
    [drawn] = map(chart, timeline(rows))
    assert marks(drawn) == {"a": [("work", 0, 40), ("work", 60, 40)]}
    assert [(cut.x, cut.width, cut.label) for cut in drawn.cuts] == [(40, 20, "3d")]


def test_a_run_of_one_moment_is_drawn():
    [drawn] = map(chart, timeline([Row("r", "push", "a", 5, 5, "ok")]))
    assert marks(drawn) == {"a": [("work", 0, 0)]}
