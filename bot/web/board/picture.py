"""Lays the sequence out: across for a wide screen, and down for a phone or a long sequence."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from bot.web.board.changes import StepView

MOST_COLUMNS = 5
HEIGHT, GAP, MARGIN = 76, 16, 4
WIDEST_PICTURE, WIDEST_BOX, ARROW = 1060, 250, 44
PHONE_BOX, TRACK, MOST_TRACKS = 290, 10, 6
LETTER = 8.2  # of the monospaced name


class Box(Struct, frozen=True):
    step: StepView
    x: int
    y: int


class Picture(Struct, frozen=True):
    width: int
    height: int
    box_width: int
    boxes: list[Box]
    arrows: list[str]  # SVG paths
    box_height: int = HEIGHT

    @property
    def letters(self) -> int:
        return int((self.box_width - 26) / LETTER)


def _edges(steps: Sequence[StepView]) -> list[tuple[int, int]]:
    """In sequence order, without those that others imply."""
    place = {step.name: index for index, step in enumerate(steps)}
    before: list[set[int]] = []
    edges = []
    for index, step in enumerate(steps):
        direct = set(range(index)) if step.plan.cleanup else {place[after.step] for after in step.plan.after}
        implied = set().union(*(before[each] for each in direct))
        before.append(direct | implied)
        edges += [(each, index) for each in sorted(direct - implied)]
    return edges


def across(steps: Sequence[StepView]) -> Picture | None:
    """None where it would be too wide to read."""
    edges, columns = _edges(steps), [0] * len(steps)
    for start, end in edges:
        columns[end] = max(columns[end], columns[start] + 1)
    sizes, placed = Counter(columns), Counter[int]()
    if len(sizes) > MOST_COLUMNS:
        return None
    width = min(WIDEST_BOX, (WIDEST_PICTURE + ARROW) // len(sizes) - ARROW)
    tallest, boxes = max(sizes.values()), []
    for step, column in zip(steps, columns, strict=True):
        row = placed[column] + (tallest - sizes[column]) / 2
        placed[column] += 1
        boxes.append(Box(step, MARGIN + column * (width + ARROW), MARGIN + round(row * (HEIGHT + GAP))))
    bottom, arrows = MARGIN + tallest * (HEIGHT + GAP) - GAP, []
    for start, end in edges:
        x, y = boxes[start].x + width, boxes[start].y + HEIGHT // 2
        to_x, to_y = boxes[end].x - 2, boxes[end].y + HEIGHT // 2
        if columns[end] == columns[start] + 1:
            arrows.append(f"M{x} {y}C{x + 24} {y} {to_x - 30} {to_y} {to_x - 6} {to_y}H{to_x}")
        else:  # beneath the boxes between
            bottom += TRACK
            arrows.append(f"M{x} {y}h12V{bottom}H{to_x - 16}V{to_y}H{to_x}")
    return Picture(len(sizes) * (width + ARROW) - ARROW + 2 * MARGIN, bottom + MARGIN, width, boxes, arrows)


def down(steps: Sequence[StepView]) -> Picture:
    edges, pitch = _edges(steps), HEIGHT + 26
    # An arrow that passes other steps takes the first track on the left that is free for its length.
    busy_until: list[int] = []
    tracks = {}
    for start, end in sorted(edge for edge in edges if edge[1] > edge[0] + 1):
        track = next((each for each, until in enumerate(busy_until) if until <= start), len(busy_until))
        busy_until[track : track + 1] = [end]
        tracks[start, end] = min(track, MOST_TRACKS - 1)
    left = MARGIN + (TRACK * (max(tracks.values()) + 2) if tracks else 0)
    boxes = [Box(step, left, MARGIN + index * pitch) for index, step in enumerate(steps)]
    arrows = []
    for start, end in edges:
        y, to_y = boxes[start].y, boxes[end].y
        if (start, end) in tracks:
            x = left - TRACK * (tracks[start, end] + 2)
            arrows.append(f"M{left} {y + 50}H{x}V{to_y + 26}H{left - 2}")
        else:
            arrows.append(f"M{left + PHONE_BOX // 2} {y + HEIGHT}V{to_y - 2}")
    return Picture(left + PHONE_BOX + MARGIN, boxes[-1].y + HEIGHT + MARGIN, PHONE_BOX, boxes, arrows)
