"""The database: the inbox, records and the ledger."""
