"""Verdict in, words out. `explain` chooses the words once; each surface only lays them out."""
