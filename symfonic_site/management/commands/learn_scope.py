from functools import partial
from typing import Any

from django.core.management.base import CommandParser

from levers.tenants import get_tenant
from symfonic_site.management.base import LeversCommand, open_input
from symfonic_site.management.learning import learn_here
from telemetry.learning.runs import start_scope
from telemetry.scope_file import ScopeLine, read_scope_lines


class Command(LeversCommand):
    help = "Fit the scope filter to a file's examples and to the refusals that have been marked."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument("file", nargs="?", help='JSON Lines of {"text", "in_scope"}')
        parser.add_argument("--publish", action="store_true", help="without it, make a draft")

    def handle(self, *args: Any, tenant: str, file: str | None, **options: Any) -> None:
        target, lines = get_tenant(tenant), list[ScopeLine]()
        if file:
            with open_input(file) as source:
                lines, problems = read_scope_lines(source)
            for problem in problems:
                self.stderr.write(problem)
        learn_here(self, partial(start_scope, target, None, lines), then_publish=options["publish"])
