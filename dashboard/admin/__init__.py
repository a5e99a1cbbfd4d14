from dashboard.admin import agent, credentials, mcp_servers, providers, records, tenants, users

__all__ = ["agent", "credentials", "mcp_servers", "providers", "records", "tenants", "users"]
