"""Versioned agent roles and the gates on changing them. Pure."""
