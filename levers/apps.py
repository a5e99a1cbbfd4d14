from django.apps import AppConfig
from django.db.models.signals import m2m_changed, post_delete, post_save


class LeversConfig(AppConfig):
    name = "levers"

    def ready(self) -> None:
        from levers.models import GatewayKey, ModelProfile, Provider, Revision, Rollout, Tenant

        for model in (Tenant, Provider, GatewayKey, ModelProfile, Rollout):
            post_save.connect(Revision.advance, sender=model)
            post_delete.connect(Revision.advance, sender=model)
        m2m_changed.connect(Revision.advance, sender=GatewayKey.tenants.through)
