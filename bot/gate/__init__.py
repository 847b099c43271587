"""The jobs that the engine runs: read, judge, publish."""
