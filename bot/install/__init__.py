"""Registering the App, requiring its status, and finding what is wrong with either."""
