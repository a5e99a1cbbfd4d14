import csv
import io

import pytest
from django.core.management import CommandError, call_command

from levers.tenants import get_tenant
from tests import shop

CONVERSATION = {
    "messages": [
        {"role": "user", "content": "Please refund order 12"},
        {"role": "assistant", "tool_calls": [{"function": {"name": "issue_refund"}}]},
    ]
}
EDITED = b"Tool;Keywords;Owner\r\nissue_refund;money back;Billing\r\nget_order;order;Sales\r\n"


@pytest.fixture
def keywords(tenant, tmp_path, capsysbinary):
    def run(action, *options, content=None):
        file = tmp_path / "map"
        if content is not None:
            file.write_bytes(content)
            options = (str(file), *options)
        call_command("keywords", action, "shop", *options)
        return capsysbinary.readouterr()

    return run


def test_an_export_is_plain_csv(keywords):
    rows = csv.DictReader(io.StringIO(keywords("export").out.decode()))
    assert list(rows) == [
        {"tool": tool, "keyword": word} for tool, words in shop.KEYWORDS.items() for word in words
    ]


@pytest.mark.parametrize("options", [[], ["--xlsx"]])
def test_publishing_an_export_adds_no_version(keywords, options):
    printed = keywords("import", "--publish", content=keywords("export", *options).out)
    assert printed == (b"shop: unchanged at version 1\n", b"")


def test_an_import_shows_the_change_and_its_replay_and_changes_nothing(keywords, load):
    load([CONVERSATION])
    out, err = keywords("import", content=EDITED)
    assert out.startswith(b"shop: would publish version 2\n")
    assert b"issue_refund: +money back, -refund" in out
    assert b"1 newly missed, 0 newly fixed" in out
    assert b"Ignored: column 'Owner'." in err
    assert get_tenant("shop").live.number == 1


def test_publishing_replaces_the_map(keywords):
    assert keywords("import", "--publish", content=EDITED).out.startswith(b"shop: published")
    assert get_tenant("shop").live.composition == shop.composition(
        tool_routing_mode="observe",
        tool_trigger_keywords={"issue_refund": ["money back"], "get_order": ["order"]},
    )


def test_one_bad_row_publishes_nothing(keywords):
    with pytest.raises(CommandError, match=r"^row 4: '\*' would match every message"):
        keywords("import", "--publish", content=EDITED + b"bash;*")
    assert get_tenant("shop").live.number == 1
