"""Fields that several forms have, and the forms that the API shares with a page."""

from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.http import QueryDict
from django.template.defaultfilters import filesizeformat

from levers.catalogue import MOST_FILE_BYTES, read_catalogue_file
from levers.core.keyword_files import MAX_BYTES
from levers.core.tools import ToolDefinition
from levers.core.wire import MalformedError
from levers.models import Tenant
from telemetry import uploads
from telemetry.models import Upload
from telemetry.scope_file import ScopeLine, read_scope_lines
from telemetry.tasks import import_upload


def label_in(form: QueryDict) -> str:
    return form.get("label", "").replace("\0", "").strip()[:200]


class KeyField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(
            label="API key",
            required=False,
            max_length=4000,
            validators=[RegexValidator(r"^[!-~]*\Z", "A key has no spaces or accented letters.")],
            help_text="Stored encrypted, and never shown again. Empty keeps any present one.",
            **kwargs,
        )


class LimitedFileField(forms.FileField):
    def __init__(self, most_bytes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.most_bytes = most_bytes
        self.widget.attrs["data-most-bytes"] = most_bytes

    def validate(self, value: Any) -> None:
        super().validate(value)
        if value and value.size > self.most_bytes:
            raise forms.ValidationError(f"The limit is {filesizeformat(self.most_bytes)}.")


class ToolsField(LimitedFileField):
    """Cleans to tool definitions."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(MOST_FILE_BYTES, **kwargs)

    def clean(self, data: Any, initial: Any = None) -> tuple[ToolDefinition, ...]:
        file = super().clean(data, initial)
        try:
            return read_catalogue_file(file) if file else ()
        except MalformedError as error:
            raise forms.ValidationError(
                f"This is not one JSON array of tools, or is too large. ({error})"
            ) from None


class KeywordFileForm(forms.Form):
    file = LimitedFileField(MAX_BYTES, label="CSV or XLSX file")


class ImportForm(forms.Form):
    conversations = LimitedFileField(
        uploads.MAX_BYTES,
        help_text="JSON Lines or a JSON array, with OpenAI- or Anthropic-shaped messages.",
    )
    tools = ToolsField(
        label="Tools (optional)",
        required=False,
        help_text="The JSON array that the model was offered. Without it, the catalogue is used.",
    )

    def start(self, tenant: Tenant) -> Upload:
        file = self.cleaned_data["conversations"]
        upload = uploads.accept(tenant, file.name, file, self.cleaned_data["tools"])
        import_upload.delay(upload.pk)
        return upload


class ScopeFileForm(forms.Form):
    examples = LimitedFileField(20 * 1024 * 1024, required=False)

    def clean_examples(self) -> list[ScopeLine]:
        """Any bad line refuses the file: nobody is there to read a note once the job has begun."""
        file = self.cleaned_data["examples"]
        try:
            lines, problems = read_scope_lines(file.file) if file else ([], [])
        except MalformedError as error:
            raise forms.ValidationError(str(error)[:500]) from None
        if problems:
            raise forms.ValidationError([problem[:300] for problem in problems[:5]])
        return lines
