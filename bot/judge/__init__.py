"""Snapshot in, verdict out. Pure: no I/O and no clock."""
