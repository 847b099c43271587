"""Headbound: a merge gate for several agents across several repositories."""
