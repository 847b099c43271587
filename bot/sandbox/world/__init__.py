"""What people and Apps can do on GitHub, as plain calls. Each module builds on the one before it:

state -> accounts -> repositories -> pushes -> pulls -> conversation -> evidence -> merging

A call does what an administrator could, and raises `Refusal` only where GitHub would refuse anyone.
Permissions are checked where requests come in.
"""

from bot.sandbox.world.merging import Merging


class World(Merging):
    pass
