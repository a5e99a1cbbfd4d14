"""The examples in the docs do what they say."""

import re
from pathlib import Path

import pytest
import yaml

from levers.core.composition import Composition
from levers.core.composition_file import load_file
from levers.files import apply_file
from levers.tenants import get_tenant
from tests.people import OPS

DOCS = Path(__file__).parent.parent / "docs"


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.S | re.M)
    assert found
    return found


def test_the_runtime_example_prints_what_its_comments_show(capsys):
    [program] = examples("runtime.md", "python")
    exec(program, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", program, re.M)


@pytest.mark.parametrize(
    "settings", examples("levers.md", "yaml") + examples("learning.md", "yaml")
)
def test_a_levers_example_is_a_valid_composition(settings):
    assert Composition.parse({"slug": "a"} | yaml.safe_load(settings)) != Composition(slug="a")


def test_the_example_files_apply(db):
    for file in examples("compositions.md", "yaml"):
        apply_file(load_file(file), OPS)
    assert get_tenant("acme-outlet").live.composition.always_include_tools == ["escalate"]


def test_every_setting_is_documented():
    page = (DOCS / "compositions.md").read_text()
    assert [name for name in Composition.model_fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    "page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name
)
def test_every_link_between_pages_leads_to_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
