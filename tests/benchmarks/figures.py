"""What a benchmark reports."""

import math

from msgspec import Struct


class Unavailable(Exception):
    """A program that the benchmark needs is missing."""


class Figure(Struct, frozen=True):
    name: str
    value: float
    unit: str = ""
    at_most: float = math.inf
    at_least: float = -math.inf

    @property
    def met(self):
        return self.at_least <= self.value <= self.at_most

    def __str__(self):
        digits = 0 if isinstance(self.value, int) or abs(self.value) >= 100 else 2
        line = f"  {self.name:<62}{self.value:>10,.{digits}f} {self.unit:<12}"
        for words, bound in (("at most", self.at_most), ("at least", self.at_least)):
            if math.isfinite(bound):
                line += f"{'met' if self.met else 'MISSED'} ({words} {bound:g})"
        return line.rstrip()


def percentile(values, share):
    """By nearest rank."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def scaled(size, scale):
    return max(round(size * scale), 1)
