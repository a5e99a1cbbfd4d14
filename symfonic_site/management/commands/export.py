from typing import Any

from django.core.management.base import CommandParser

from levers.files import export_tenant
from levers.tenants import get_tenant
from symfonic_site.management.base import LeversCommand


class Command(LeversCommand):
    help = "Print a tenant's live composition as a file that `apply` reads."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant")

    def handle(self, *args: Any, tenant: str, **options: Any) -> None:
        self.stdout.write(export_tenant(get_tenant(tenant)))
