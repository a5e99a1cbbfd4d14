"""A backup is a ZIP file of the database, the outbox, the ledger and the secret key."""
