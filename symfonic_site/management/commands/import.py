from typing import Any

from django.core.management.base import CommandError, CommandParser

from levers.catalogue import read_catalogue_file
from levers.core.tools import ToolDefinition
from levers.core.wire import MalformedError
from levers.tenants import get_tenant
from symfonic_site.management.base import LeversCommand, open_input, progress
from telemetry.importing import import_conversations


class Command(LeversCommand):
    help = "Load past conversations as evidence. Importing the same ones again adds nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument("file", help='JSON Lines or a JSON array of {"id", "messages"}')
        parser.add_argument("--tools", metavar="FILE", help="the tools that the model was offered")

    def handle(self, *args: Any, tenant: str, file: str, tools: str | None, **options: Any) -> None:
        target, definitions = get_tenant(tenant), _read_tools(tools) if tools else ()
        with open_input(file) as source, progress("Importing", "conversations") as bar:

            def advance(done: int, total: int) -> None:
                bar.total = total
                bar.update(done - bar.n)

            result = import_conversations(target, source, definitions, advance)
        for problem in result.problems:
            self.stderr.write(problem)
        if not result.conversations:
            raise CommandError(f"{file} holds no conversation that can be read")
        if names := ", ".join(result.tools_without_schema):
            self.stderr.write(
                f"These tools were called, but their size is unknown: {names}\n"
                "To count what they save, import again with a --tools file that has them."
            )
        self.stdout.write(
            f"Conversations: {result.conversations:,}. Turns: {result.new_turns:,} new, "
            f"{result.turns - result.new_turns:,} already stored."
            + (f" Bad lines skipped: {len(result.problems):,}." if result.problems else "")
        )


def _read_tools(name: str) -> tuple[ToolDefinition, ...]:
    with open_input(name) as source:
        try:
            return read_catalogue_file(source)
        except MalformedError as error:
            raise CommandError(f"{name} is not a list of tools: {error}") from None
