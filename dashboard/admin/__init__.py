from dashboard.admin import mcp_servers, models, providers, users

__all__ = ["mcp_servers", "models", "providers", "users"]
