"""The ledger: its rows, their TSV form and the figures drawn from them. Pure."""
