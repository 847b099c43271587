"""A GitHub of its own, on loopback, backed by real git repositories. The server never imports it."""
