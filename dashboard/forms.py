"""Fields that several forms have."""

import json
from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.http import QueryDict
from django.template.defaultfilters import filesizeformat

from levers.catalogue import read_catalogue
from levers.core.tools import ToolDefinition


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
        super().__init__(20 * 1024 * 1024, **kwargs)

    def clean(self, data: Any, initial: Any = None) -> tuple[ToolDefinition, ...]:
        file = super().clean(data, initial)
        try:
            return read_catalogue(json.load(file)) if file else ()
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"This is not a list of tools: {error}") from None
