from collections import Counter

from bot.engine.fairness import Chooser
from bot.store.inbox import BACKGROUND, NORMAL, URGENT, Subject
from bot.store.runs import Backlog, Candidate

NOW = 1000


def line(installation, level, length, waited=0):
    return [
        Candidate(Subject(installation, "toy", f"{level}-{n}"), level, NOW - waited) for n in range(length)
    ]


def choose(candidates, running=None, slots=16, chooser=None):
    return (chooser or Chooser())(Backlog(candidates, Counter(running), slots, NOW))


def test_installations_share_the_slots_however_long_their_lines():
    chosen = choose(line(1, NORMAL, 16, waited=9) + line(2, NORMAL, 16) + line(3, NORMAL, 2))
    assert Counter(subject.installation for subject in chosen) == {1: 7, 2: 7, 3: 2}


def test_one_installation_leaves_room_for_another():
    assert len(choose(line(1, URGENT, 16))) == 14
    assert choose(line(1, URGENT, 2) + line(2, NORMAL, 1), running={1: 14}) == [Subject(2, "toy", "1-0")]


def test_background_work_leaves_half_of_the_slots_but_can_use_the_only_one():
    assert len(choose(line(1, BACKGROUND, 16))) == 8
    assert len(choose(line(1, BACKGROUND, 16), slots=1)) == 1


def test_endless_urgent_work_delays_other_work_but_does_not_starve_it():
    for waited, turns in [(29, 0), (30, 2)]:
        chooser, waiting = Chooser(), line(1, URGENT, 1) + line(2, BACKGROUND, 1, waited)
        chosen = [choose(waiting, slots=1, chooser=chooser)[0].installation for _ in range(8)]
        assert chosen.count(2) == turns
