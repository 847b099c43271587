"""Reads GitHub into snapshots, with an installation token or a user's."""
