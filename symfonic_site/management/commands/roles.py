import json
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandError, CommandParser

from runtime.agent.errors import TurnError
from runtime.agent.routing_table import routing_table
from runtime.stored.host import StoredHost
from symfonic_site.management.base import LeversCommand


class Command(LeversCommand):
    help = "Print the model and provider of each role, and whether forcing works on it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(self, *args: Any, tenant: str, as_json: bool, **options: Any) -> None:
        try:
            rows = [asdict(row) for row in routing_table(StoredHost(tenant).setup())]
        except TurnError as error:
            raise CommandError(error) from None
        if as_json:
            self.stdout.write(json.dumps(rows, indent=2))
            return
        cells = [
            [f"{name}={'-' if value in (None, '') else value}" for name, value in row.items()]
            for row in rows
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for line in cells:
            self.stdout.write("  ".join(map(str.ljust, line, widths)).rstrip())
