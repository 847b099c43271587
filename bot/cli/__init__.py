"""The `headbound` command."""
