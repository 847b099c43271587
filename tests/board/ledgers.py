from bot.ledger.rows import Row


def trial(now):
    """Six runs each way: in parallel they take 20 to 25 minutes, and alone 60 to 65. The canary always fails."""
    rows = []
    for number in range(12):
        alone, start = number >= 6, now - 86400 + number * 5000
        end = start + 60 * (54 + number if alone else 20 + number)
        role, stage = ("coder@2", "canary") if alone else ("coder@1", "main")
        run, each = (
            f"run-{number}",
            {"mode": "single_owner" if alone else "parallel", "task_type": "migration"},
        )
        verdict = {
            "role_version": role,
            "purpose": stage,
            "outcome": "scope_drift" if alone else "merge_ready",
        }
        rows += [
            Row(run, "build", "one", start, end, "ok", step="a", **each),
            Row(run, "check", "ci", start + 60, start + 300, "failed", "c1", step="b", name="unit", **each),
            Row(run, "check", "ci", start + 360, start + 600, "ok", "c1", step="b", name="unit", **each),
            Row(run, "wait", "two", start + 600, start + 900, "ok", step="b", purpose="dependency", **each),
            Row(
                run, "verdict", "bot", start, start, "failed" if alone else "ok", step="b", **each, **verdict
            ),
            Row(
                run,
                "handoff",
                "one",
                start,
                start + 30,
                "failed" if number < 3 else "ok",
                step="b",
                failure_kind="freshness" * (number < 3),
            ),
        ]
    return rows
