"""The wording of every finding and note. Importing a module enters its wordings in the phrasebook."""

from bot.render.words import conduct, evidence, notes, plan, reviews, scope, sequence

__all__ = ["conduct", "evidence", "notes", "plan", "reviews", "scope", "sequence"]
