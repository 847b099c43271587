"""Small typed values, kept by installation, kind and key."""

from typing import Generic, TypeVar

import msgspec

T = TypeVar("T")


class Put(msgspec.Struct, frozen=True):
    installation: int
    kind: str
    key: str
    value: msgspec.Struct
    tag: str = ""


class Record(msgspec.Struct, Generic[T], frozen=True):
    installation: int
    key: str
    value: T
