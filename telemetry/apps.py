from django.apps import AppConfig
from django.db.models.signals import post_delete, pre_delete


class TelemetryConfig(AppConfig):
    name = "telemetry"

    def ready(self) -> None:
        from levers.models import Tenant
        from telemetry.rollups import note_share_of_totals, take_share_out_of_totals

        pre_delete.connect(note_share_of_totals, sender=Tenant)
        post_delete.connect(take_share_out_of_totals, sender=Tenant)
