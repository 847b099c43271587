"""Entities as GitHub's JSON, with every field that its published schemas require."""
