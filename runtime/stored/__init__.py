"""The runtime for a stored tenant: its live version, conversations and memory in the database."""
