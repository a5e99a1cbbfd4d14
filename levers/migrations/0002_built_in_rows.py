from typing import Any

from django.db import migrations


def add_rows(apps: Any, schema_editor: Any) -> None:
    apps.get_model("levers", "Revision").objects.create()
    for name in ("anthropic", "openai", "simulator"):
        apps.get_model("levers", "Provider").objects.create(name=name, kind=name)


class Migration(migrations.Migration):
    dependencies = [("levers", "0001_initial")]
    operations = [migrations.RunPython(add_rows, migrations.RunPython.noop)]
