"""Fits keyword maps to a tenant's evidence, and says how they do on turns they have not seen."""
