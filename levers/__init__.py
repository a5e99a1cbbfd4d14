"""Tenants and what configures them: compositions, catalogues, providers and keys."""
