from functools import partial
from typing import Any

from django.core.management.base import CommandParser

from levers.core.learned.schema import DEFAULT_RECALL
from levers.tenants import get_tenant
from symfonic_site.management.base import LeversCommand
from symfonic_site.management.learning import learn_here
from telemetry.learning.runs import start_keywords


class Command(LeversCommand):
    help = "Fit a keyword map to the tenant's evidence, and print its out-of-sample figures."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument(
            "--recall", type=float, default=DEFAULT_RECALL, metavar="R", help="by default 0.99"
        )
        parser.add_argument("--semantic", action="store_true", help="add the embedding model")
        parser.add_argument("--publish", action="store_true", help="without it, make a draft")

    def handle(self, *args: Any, tenant: str, recall: float, **options: Any) -> None:
        start = partial(
            start_keywords, get_tenant(tenant), None, recall, semantic=options["semantic"]
        )
        learn_here(self, start, then_publish=options["publish"])
