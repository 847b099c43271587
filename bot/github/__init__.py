"""The connection to GitHub: identities, retries and rate limits."""
