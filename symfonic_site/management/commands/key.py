from typing import Any

from django.core.management.base import CommandParser

from levers.keys import issue_key
from levers.models import GatewayKey
from levers.tenants import get_tenant
from symfonic_site.management.base import LeversCommand, author


class Command(LeversCommand):
    help = "Print a new gateway key. A key for several tenants needs X-Levers-Tenant on each call."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenants", nargs="+", metavar="tenant")
        parser.add_argument("--label", default="", help="what will use the key")
        parser.add_argument(
            "--rate",
            type=int,
            default=GatewayKey.USUAL_RATE,
            help="the most requests a minute; default: %(default)s",
        )

    def handle(self, *args: Any, tenants: list[str], label: str, rate: int, **options: Any) -> None:
        _, secret = issue_key([get_tenant(slug) for slug in tenants], author(), label[:200], rate)
        self.stdout.write(secret)
