import random
from itertools import combinations

from bot.judge.verdict import StepProgress
from bot.plan.model import After, Step
from bot.web.board.changes import StepView
from bot.web.board.picture import across, down


def sequence(*befores):
    steps = [
        Step(name=str(number), repo="r", after=tuple(After(str(each)) for each in before))
        for number, before in enumerate(befores)
    ]
    progress = StepProgress(name="", repo="r", after=(), state="planned")
    return [StepView(number, step, progress, None) for number, step in enumerate(steps, 1)]


def test_an_order_that_others_imply_gets_no_arrow():
    assert len(across(sequence([], [0], [0, 1])).arrows) == 2


def test_boxes_never_overlap_and_every_step_lies_after_those_it_waits_for():
    chance = random.Random(5)
    for _ in range(100):
        steps = sequence(
            *(chance.sample(range(n), min(n, chance.randrange(3))) for n in range(chance.randint(1, 12)))
        )
        for picture, axis in ((across(steps), "x"), (down(steps), "y")):
            if picture is None:
                continue
            width, height, boxes = picture.box_width, picture.box_height, picture.boxes
            assert all(box.x + width <= picture.width and box.y + height <= picture.height for box in boxes)
            assert all(abs(a.x - b.x) > width or abs(a.y - b.y) > height for a, b in combinations(boxes, 2))
            for box in boxes:
                assert all(
                    getattr(boxes[int(each.step)], axis) < getattr(box, axis) for each in box.step.plan.after
                )
