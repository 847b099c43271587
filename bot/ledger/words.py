"""The report in plain text. Names come from the ledger, so whoever shows these lines escapes them."""

from collections.abc import Callable, Iterator
from typing import Any

from bot.ledger.comparison import ModeComparison, ModeFigures, RoleComparison
from bot.ledger.figures import Durations, Handoffs, Recoveries, Report, TimeShare


def duration(seconds: float) -> str:
    whole = round(seconds)
    for unit, size, next_unit, next_size in (
        ("d", 86400, "h", 3600),
        ("h", 3600, "m", 60),
        ("m", 60, "s", 1),
    ):
        if whole >= size:
            rest = whole % size // next_size
            return f"{whole // size}{unit}" + (f" {rest}{next_unit}" if rest else "")
    return f"{whole}s"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _amount(number: float) -> str:
    return f"{number:,.2f}".removesuffix(".00")


def _durations(figure: Durations) -> str:
    behind = f"; {figure.not_reached:,} not there yet" if figure.not_reached else ""
    times = f"median {duration(figure.median_seconds)}, worst {duration(figure.worst_seconds)}"
    return f"{times} ({_count(figure.steps, 'step')}{behind})"


def _handoffs(figure: Handoffs) -> str:
    kinds = "".join(f"; {kind} {count:,}" for kind, count in figure.by_kind.items() if count)
    return f"{figure.not_ok / figure.total:.1%} ({figure.not_ok:,} of {figure.total:,}{kinds})"


def _share(figure: TimeShare, of_what: str) -> str:
    return f"{figure.share:.1%} ({duration(figure.seconds)} of {duration(figure.of_seconds)} {of_what})"


def _recovery(figure: Recoveries) -> str:
    times = f"median {duration(figure.median_seconds)}, worst {duration(figure.worst.seconds or 0)}"
    still = f"; {figure.unrecovered:,} still failing" if figure.unrecovered else ""
    return f"{times} ({figure.recovered:,} recovered{still})"


def _worst_recovery(figure: Recoveries) -> str:
    worst = figure.worst
    what = " ".join(filter(None, (worst.run_id, worst.step, worst.stage, worst.name)))
    good = worst.last_good_commit
    return f"{what}; " + (
        f"last good commit {good[:7] if len(good) == 40 else good}" if good else "no good commit before it"
    )


_LINES: tuple[tuple[str, str, Callable[[Any], str]], ...] = (
    ("Time to passing checks", "time_to_passing", _durations),
    ("Time to merge_ready", "time_to_merge_ready", _durations),
    (
        "First-review acceptance",
        "first_review_acceptance",
        lambda it: f"{it.rate:.1%} ({it.accepted:,} of {_count(it.steps, 'step')})",
    ),
    ("Handoff failures", "handoffs", _handoffs),
    (
        "Costliest handoff",
        "costliest_handoff",
        lambda it: f"{it.name} ({duration(it.seconds_lost)} lost, {it.not_ok:,} not ok)",
    ),
    ("Duplicate verification", "duplicate_verification", lambda it: _share(it, "of verifying")),
    ("Recovery", "recovery", _recovery),
    ("Worst recovery", "recovery", _worst_recovery),
    ("Stops for a contract rule", "contract_stops", _amount),
    ("Patches outside their paths", "out_of_scope_patches", _amount),
    ("Green work rejected at a seam", "seam_rejections", _amount),
    ("Waiting for dependencies", "dependency_wait_seconds", duration),
    ("Real overlap", "overlap", lambda it: _share(it, "of progress")),
    ("Cost", "cost", _amount),
    ("Human minutes", "human_minutes", _amount),
)
_DETAILS = ("Costliest handoff", "Worst recovery", "Cost", "Human minutes")  # left out where there is none


def figure_lines(report: Report) -> list[tuple[str, str]]:
    """Each figure's label and value."""
    lines = []
    for label, name, show in _LINES:
        if (figure := getattr(report, name)) is not None:
            lines.append((label, show(figure)))
        elif label not in _DETAILS:
            lines.append((label, f"no data: {report.missing[name]}"))
    return lines


def _mode(figures: ModeFigures) -> str:
    parts = [f"{_count(figures.runs, 'run')}, {figures.finished:,} finished"]
    if figures.median_seconds is not None:
        interval = figures.median_interval
        spread = f" ({duration(interval[0])} to {duration(interval[1])})" if interval else ""
        parts.append(f"median {duration(figures.median_seconds)}{spread}")
    if figures.worst_recovery_seconds is not None:
        parts.append(f"worst recovery {duration(figures.worst_recovery_seconds)}")
    for label, value in (("cost", figures.median_cost), ("human minutes", figures.median_human_minutes)):
        if value is not None:
            parts.append(f"median {label} {_amount(value)}")
    return "; ".join(parts)


def _modes(cell: ModeComparison) -> Iterator[str]:
    yield f"{cell.task_type or 'No task type'}, {cell.repository or 'whole runs'}"
    for name, figures in (("parallel", cell.parallel), ("single_owner", cell.single_owner)):
        if figures:
            yield f"  {name:<14}{_mode(figures)}"
    yield f"  {cell.statement}"


def _role(role: RoleComparison) -> Iterator[str]:
    yield f"Role {role.role}"
    for each in role.versions:
        low, high = each.failure_interval
        name = f"{each.version} ({each.stage})" if each.stage else each.version
        failing = f"{each.failure_rate:.0%} had a failing verdict ({low:.0%} to {high:.0%})"
        yield f"  {name}: {_count(each.steps, 'step')}; {failing}"
        yield "    " + ", ".join(f"{verdict} {share:.0%}" for verdict, share in each.verdicts.items())
    yield f"  {role.statement}"


def report_text(report: Report, compare: bool = False) -> str:
    lines = [f"{_count(report.rows, 'row')} in {_count(report.runs, 'run')}", ""]
    lines += [f"{label:<31}{text}" for label, text in figure_lines(report)]
    for role in report.roles:
        lines += ["", *_role(role)]
    for cell in report.modes if compare else ():
        lines += ["", *_modes(cell)]
    if compare and not report.modes:
        lines += ["", "Nothing to compare: no row has a mode."]
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
