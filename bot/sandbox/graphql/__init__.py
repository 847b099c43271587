"""The sandbox's GraphQL API: a subset of GitHub's schema, run by graphql-core over the world."""

from bot.sandbox.graphql.endpoint import execute

__all__ = ["execute"]
