"""Plays scenarios against the real server and the sandbox GitHub."""
