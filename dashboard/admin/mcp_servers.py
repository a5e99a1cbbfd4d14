import shlex
from typing import Any

from django import forms
from django.contrib import admin
from unfold import widgets

from dashboard.admin.base import NamedAdmin
from dashboard.pages.editing import split_list
from levers.core.mcp_servers import McpServerConfig
from levers.core.validation import CompositionError
from levers.models import McpServer


def _text(label: str, help_text: str) -> forms.CharField:
    widget = widgets.UnfoldAdminTextInputWidget
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


class McpServerForm(forms.ModelForm[McpServer]):
    command = _text("Command", "For a server over stdio: the program and its arguments. No shell.")
    cwd = _text("Working folder", "Empty means the one that this server was started in.")
    pass_env = _text("Variables to pass", "Names of environment variables, separated by commas.")
    url = _text("URL", "For a server over Streamable HTTP, instead of a command.")
    token_env = _text("Token variable", "The environment variable that holds its bearer token.")

    class Meta:
        model = McpServer
        fields = ["name"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            config = self.instance.config
            lists = {"command": shlex.join(config.command), "pass_env": ", ".join(config.pass_env)}
            self.initial = config.document() | lists

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        given = {"name": self.instance.name} | {k: v for k, v in self.cleaned_data.items() if v}
        try:
            given["command"] = shlex.split(given.get("command", ""))
            given["pass_env"] = split_list(given.get("pass_env", ""))
            self.instance.document = McpServerConfig.parse(given).document()
        except CompositionError as error:
            raise forms.ValidationError(list(error.problems)) from None
        except ValueError as error:
            raise forms.ValidationError({"command": str(error)}) from None


@admin.register(McpServer)
class McpServerAdmin(NamedAdmin):
    heading, one = "MCP servers", "a server"
    introduction = "Tools for the runtime. Add a server here, then tick it under a tenant's Models."
    form = McpServerForm
    fields = ["name", "command", "cwd", "pass_env", "url", "token_env"]
    list_display = ["name", "reached_by"]

    @admin.display
    def reached_by(self, server: McpServer) -> str:
        return server.config.url or shlex.join(server.config.command)
