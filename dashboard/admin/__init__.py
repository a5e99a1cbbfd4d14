from dashboard.admin import credentials, providers, records, tenants, users

__all__ = ["credentials", "providers", "records", "tenants", "users"]
