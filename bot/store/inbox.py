"""What webhooks ask for, made durable: one row per subject, however many events name it."""

from typing import Literal

import msgspec

from bot.store.records import Put

Priority = Literal["urgent", "normal", "background"]


class Subject(msgspec.Struct, frozen=True, order=True):
    """Something that is evaluated by one job at a time. Installation 0 is the App itself."""

    installation: int
    kind: str
    key: str


class Wake(msgspec.Struct, frozen=True):
    """Run the subject now, or by `at` at the latest."""

    subject: Subject
    note: str | None = None
    at: float | None = None
    priority: Priority = "normal"


class Signal(msgspec.Struct, frozen=True):
    """Wake every subject of the installation that watches the topic, and pass the note on."""

    installation: int
    topic: str
    note: str | None = None


class Delivery(msgspec.Struct, frozen=True):
    """What one webhook means. It is stored whole or not at all."""

    id: str
    wakes: tuple[Wake, ...] = ()
    signals: tuple[Signal, ...] = ()
    puts: tuple[Put, ...] = ()
