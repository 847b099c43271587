"""Verdicts in words, for the status, the comment, the terminal and the board. Pure."""
