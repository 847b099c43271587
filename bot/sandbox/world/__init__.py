"""What people and Apps can do on GitHub, as plain calls. Each module builds on the one before it:

state -> accounts -> apps -> repositories -> pushes -> pulls -> conversation -> evidence -> merging

A call does what an administrator could, and raises `Refusal` only where GitHub would refuse anyone.
Permissions are checked where requests come in.
"""

from bot.sandbox.world.merging import Merging


class World(Merging):
    _caught_up_at = 0.0

    def catch_up(self) -> None:
        """Do what GitHub does as time passes: mark old runs stale, and time out merge groups."""
        if self.now() - self._caught_up_at >= 60:
            self._caught_up_at = self.now()
            self.mark_stale_runs()
            for repo in self.repos.values():
                self.advance_queues(repo)
