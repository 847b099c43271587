import pytest


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"description": "é" * 140}, 201),
        ({"description": "x" * 141}, 422),
        ({"description": "ready 🚀"}, 422),
        ({"state": "neutral"}, 422),
        ({"description": 7}, 422),
        ({"target_url": "ftp:x"}, 422),
    ],
)
async def test_status_validation(hub, body, status):
    assert await hub.status_of("POST", f"~/statuses/{hub.head}", {"state": "success"} | body) == status


async def test_a_context_takes_1000_statuses_in_any_case(hub):
    hub.app.webhook_url = None
    for _ in range(999):
        hub.world.set_status(hub.repo, hub.head, "gate")
    path, post = f"~/statuses/{hub.head}", {"state": "pending"}
    results = [await hub.status_of("POST", path, post | {"context": it}) for it in ("GATE", "gate", "other")]
    assert results == [201, 422, 201]


async def test_the_combined_status_omits_creators_and_the_list_is_newest_first(hub):
    assert (await hub.get("~/commits/work/status"))["state"] == "pending"
    hub.world.set_status(hub.repo, hub.head, "ci", "failure")
    hub.world.set_status(hub.repo, hub.head, "CI", "success", by="rita")
    combined = await hub.get("~/commits/work/status")
    assert (combined["state"], ["creator" in it for it in combined["statuses"]]) == ("success", [False])
    listed = await hub.get("~/commits/work/statuses")
    assert [it["creator"]["login"] for it in listed] == ["rita", "github-actions[bot]"]


async def test_latest_hides_a_rerun_within_its_suite_only(hub):
    async def results(query=""):
        return [
            run["conclusion"] for run in (await hub.get(f"~/commits/work/check-runs{query}"))["check_runs"]
        ]

    suite = hub.world.check(hub.repo, hub.head, "unit", result="failure")
    hub.world.rerun(suite, result="timed_out")
    hub.world.check(hub.repo, hub.head, "unit")
    assert await results() == ["success", "timed_out"]
    assert await results("?filter=all") == ["success", "timed_out", "failure"]
    assert await results("?check_name=other") == await results("?app_id=1") == []
    hub.world.add_jobs(suite, "late", result="cancelled")
    assert (await results())[0] == "cancelled"  # the highest id belongs to the older workflow
    hub.limits.suites_per_commit = 1
    assert await results() == ["success"]


async def test_a_run_made_with_a_workflow_token_joins_a_real_suite_but_is_no_job(hub):
    suite = hub.world.check(hub.repo, hub.head, "unit")
    body = {"name": "proof", "head_sha": hub.head, "conclusion": "success"}
    forged = (await hub.call("POST", "~/check-runs", body, token=hub.world.workflow_token(hub.repo))).body
    assert (forged["app"]["slug"], forged["check_suite"]["id"]) == ("github-actions", suite.id)
    assert forged["id"] > 2**32
    assert await hub.status_of("GET", f"~/actions/jobs/{forged['id']}") == 404
    jobs = (await hub.get(f"~/actions/runs/{suite.workflow_run.id}/jobs"))["jobs"]
    assert [job["name"] for job in jobs] == ["unit"]
    assert await hub.status_of("POST", "~/check-runs", body, token=hub.admin) == 403


@pytest.mark.parametrize(("result", "ran"), [("in_progress", True), ("queued", False), ("skipped", False)])
async def test_a_job_has_steps_once_it_runs(hub, result, ran):
    [run] = hub.world.check(hub.repo, hub.head, "unit", result=result).runs
    assert bool((await hub.get(f"~/actions/jobs/{run.id}"))["steps"]) is ran


@pytest.mark.parametrize(
    "body",
    [
        {"status": "completed"},
        {"conclusion": "stale"},
        {"head_sha": "f" * 40},
        {"output": {"title": "No summary"}},
        {"output": {"title": "Long", "summary": "x" * 65_536}},
        {"output": {"title": "Many", "summary": "", "annotations": [{}] * 51}},
    ],
)
async def test_check_run_validation(hub, body):
    body = {"name": "proof", "head_sha": hub.head} | body
    assert await hub.status_of("POST", "~/check-runs", body, token=hub.world.workflow_token(hub.repo)) == 422


async def test_a_suite_keeps_1000_runs_of_one_name(hub):
    hub.app.webhook_url = None
    runs = [hub.world.create_check_run(hub.repo, hub.head, "proof") for _ in range(1001)]
    assert runs[0].suite.runs == runs[1:]


async def test_suites_without_runs(hub):
    hub.world.check(hub.repo, hub.head, [], result="queued", by="gate")
    hub.world.check(hub.repo, hub.head, [], result="startup_failure")
    suites = (await hub.get("~/commits/work/check-suites"))["check_suites"]
    assert [(it["status"], it["conclusion"]) for it in suites] == [
        ("queued", None),
        ("completed", "startup_failure"),
    ]
    assert "check_suite.completed" in await hub.kinds()


async def test_a_run_goes_stale_after_14_days(hub):
    [run] = hub.world.check(hub.repo, hub.head, "unit", result="in_progress").runs
    for days, conclusion in ((13, None), (1, "stale")):
        hub.clock.advance(days * 86400)
        assert (await hub.get(f"~/check-runs/{run.id}", token=hub.admin))["conclusion"] == conclusion


@pytest.mark.parametrize(("environment", "state"), [("staging", "inactive"), ("Production", "success")])
async def test_a_later_success_silently_retires_deployments_outside_production(hub, environment, state):
    for sha in (hub.base, hub.head):
        hub.world.deploy(hub.repo, sha, environment=environment)
    [first] = await hub.get(f"~/deployments?sha={hub.base}&environment={environment}")
    assert (await hub.get(f"~/deployments/{first['id']}/statuses"))[0]["state"] == state
    assert (await hub.kinds()).count("deployment_status.created") == 2


async def test_a_dispatch_needs_a_workflow_that_takes_one_and_a_branch(hub):
    async def dispatch(workflow, ref):
        path, body = f"~/actions/workflows/{workflow}/dispatches", {"ref": ref, "inputs": {"change": "c"}}
        return await hub.status_of("POST", path, body, token=hub.admin)

    hub.commit(
        {".github/workflows/seam.yml": "on: workflow_dispatch", ".github/workflows/ci.yml": "on: push"},
        "main",
    )
    assert await dispatch("missing.yml", "main") == 404
    assert await dispatch("ci.yml", "main") == await dispatch("seam.yml", hub.base) == 422
    assert await dispatch("seam.yml", "main") == 204
    assert [(it.workflow, it.inputs) for it in hub.repo.dispatches] == [("seam.yml", {"change": "c"})]
