from levers.models.access import GatewayKey, Membership, Role
from levers.models.audit import AuditEntry, Via
from levers.models.installation import (
    BUILT_IN_PROVIDERS,
    McpServer,
    ModelProfile,
    Provider,
    Revision,
)
from levers.models.tenants import CatalogueTool, Draft, Rollout, Tenant, Version

__all__ = [
    "BUILT_IN_PROVIDERS",
    "AuditEntry",
    "CatalogueTool",
    "Draft",
    "GatewayKey",
    "McpServer",
    "Membership",
    "ModelProfile",
    "Provider",
    "Revision",
    "Role",
    "Rollout",
    "Tenant",
    "Version",
    "Via",
]
