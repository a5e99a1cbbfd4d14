"""Remembers the tenant, conversation and turn of each reply: in a local file, or in Redis."""

from runtime.ledger.entries import Entry, key_of
from runtime.ledger.ledger import Ledger, configured_store
from runtime.ledger.store import LedgerError

__all__ = ["Entry", "Ledger", "LedgerError", "configured_store", "key_of"]
