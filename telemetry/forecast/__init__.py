"""What a tenant's recent calls would have cost with each delivery, net of the prompt cache.

`traffic` reads the calls, `scenarios` plays them again through `cache`, and `bills` adds them up.
"""
