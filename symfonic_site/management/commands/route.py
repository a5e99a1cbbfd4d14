import json
from typing import Any

from django.core.management.base import CommandError, CommandParser

from levers.catalogue import known_toolset
from levers.deciding import decide_now
from levers.tenants import get_tenant
from symfonic_site.management.base import LeversCommand, open_input, progress
from telemetry.transcript_file import read_transcripts


class Command(LeversCommand):
    help = "Decide the last user message of each line as if enforced. Records nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument("file", help='JSON Lines of {"id", "messages"} or {"text"}')

    def handle(self, *args: Any, tenant: str, file: str, **options: Any) -> None:
        target = get_tenant(tenant)
        rules, catalogue = target.live.rules, known_toolset(target, target.live.rules)
        if not target.catalogue.exists():
            self.stderr.write("The catalogue is empty, so only the composition's tools are listed.")
        decided = 0
        with open_input(file) as source, progress("Routing", "lines") as bar:
            for number, transcript in read_transcripts(source, self.stderr.write):
                toolset = transcript.tools.toolset if transcript.tools.entries else catalogue
                decision = decide_now(rules, transcript.last_situation(), toolset)
                line = {
                    "id": number if transcript.id is None else transcript.id,
                    "label": decision.verdict.label,
                    "tools": decision.kept,
                    "forced_tool": decision.forced_tool,
                    "in_scope": decision.in_scope,
                }
                self.stdout.write(json.dumps(line))
                decided += 1
                bar.update()
        if not decided:
            raise CommandError(f"{file} holds no conversation that can be read")
