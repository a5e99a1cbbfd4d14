import json

import pytest

from runtime.demo import tool_server
from runtime.demo.samples import load_samples
from tests.runtime.tools.helpers import run, tools_of

SLUG = "harbor-outfitters"


@pytest.fixture
def tools(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tools_of(tool_server.server_config(SLUG))


def test_it_serves_the_samples_own_tools(tools):
    [sample] = [sample for sample in load_samples() if sample.slug == SLUG]
    assert [(tool.name, tool.description, tool.parameters) for tool in tools.values()] == [
        (tool.name, tool.description, tool.schema) for tool in sample.tools
    ]


def test_a_result_is_labelled_simulated(tools):
    content, is_error = run(tools["get_order"], {"order_id": "7"})
    assert not is_error
    assert json.loads(content) == {
        "simulated": True,
        "tool": "get_order",
        "arguments": {"order_id": "7"},
    }


def test_a_missing_argument_is_an_error(tools):
    assert run(tools["get_order"]) == ("Missing required arguments: order_id", True)


def test_an_unknown_tenant_is_refused_with_the_choices(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["tool_server", "harbour"])
    with pytest.raises(SystemExit):
        tool_server.main()
    assert SLUG in capsys.readouterr().err
