"""Plain data in, plain data out. Nothing here touches Django, a database or the network."""
