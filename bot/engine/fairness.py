"""Which due subjects get the free slots."""

from collections import Counter

from bot.store.inbox import BACKGROUND, Subject
from bot.store.runs import Backlog, Candidate

# Every fourth slot goes to whatever has waited this many seconds, however low its priority.
PATIENCE = 30
OVERDUE_TURN = 4


class Chooser:
    """Urgent first; then the installation with the fewest jobs running; then the longest wait.

    A subject that is woken while it runs joins the back of its line, so a noisy one starves nobody.
    """

    def __init__(self) -> None:
        self._turn = 0

    def __call__(self, backlog: Backlog) -> list[Subject]:
        running = Counter(backlog.running)
        waiting = list(backlog.candidates)
        busy = running.total()
        chosen: list[Subject] = []
        while waiting := [it for it in waiting if _fits(it, running, busy + len(chosen), backlog)]:
            self._turn += 1
            overdue = [it for it in waiting if _is_overdue(it, backlog)]
            if overdue and self._turn % OVERDUE_TURN == 0:
                best = min(overdue, key=lambda it: (running[it.subject.installation], it.due_at))
            else:
                best = min(waiting, key=lambda it: (it.level, running[it.subject.installation], it.due_at))
            waiting.remove(best)
            running[best.subject.installation] += 1
            chosen.append(best.subject)
        return chosen


def _fits(candidate: Candidate, running: Counter[int], busy: int, backlog: Backlog) -> bool:
    """Jobs cannot be interrupted, so some slots are kept for work that has yet to arrive."""
    if busy >= backlog.slots:
        return False
    if candidate.level == BACKGROUND and not _is_overdue(candidate, backlog):
        return busy < max(backlog.slots // 2, 1)
    return running[candidate.subject.installation] < backlog.slots - backlog.slots // 8


def _is_overdue(candidate: Candidate, backlog: Backlog) -> bool:
    return backlog.now - candidate.due_at >= PATIENCE
