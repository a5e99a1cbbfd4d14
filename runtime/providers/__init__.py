"""The runtime's model providers. The gateway relays bytes, and uses none of this."""
