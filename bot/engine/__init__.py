"""Runs a handler for each subject that is due in the inbox."""

from bot.engine.job import Again, Handler, Job

__all__ = ["Again", "Handler", "Job"]
