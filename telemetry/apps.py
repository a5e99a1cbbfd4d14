from django.apps import AppConfig
from django.db.models.signals import pre_delete


class TelemetryConfig(AppConfig):
    name = "telemetry"

    def ready(self) -> None:
        from levers.models import Tenant
        from telemetry.rollups import take_out_of_totals

        pre_delete.connect(take_out_of_totals, sender=Tenant)
