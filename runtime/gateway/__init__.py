"""The relay between an existing agent and its provider.

`app` takes the request and `relay` moves the bytes. In between, `pipeline` decides and records,
with no I/O but the ledger and the outbox, so the demo can run it without a socket.
"""
