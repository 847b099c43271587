"""The commit status's description."""

from bot.judge.verdict import Verdict
from bot.render.explain import headline_of
from bot.render.text import clip, plain

# GitHub answers 422 to a longer description, and to any character above U+FFFF.
LONGEST = 140


def describe(verdict: Verdict) -> str:
    name, spans = headline_of(verdict)
    prefix = f"{name}: "
    # Shorten the names, so that the end of the sentence survives.
    room = LONGEST - len(prefix) - len(plain(tuple(span for span in spans if span.kind == "words")))
    share = max(room // max(sum(span.kind != "words" for span in spans), 1), 8)
    fits = len(prefix + plain(spans)) <= LONGEST
    text = "".join(span.text if fits or span.kind == "words" else clip(span.text, share) for span in spans)
    return "".join(each if each <= "\uffff" else "\ufffd" for each in clip(prefix + text, LONGEST))
