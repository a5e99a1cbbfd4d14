import json
import stat

import pytest

from benchmarks.installation import Installation
from tests import shop

DESIGNED = """\
providers:
  - {name: claude, kind: anthropic, base_url: "http://127.0.0.1:9", api_key_env: CLAUDE_KEY}
tenants:
  - slug: acme
    default_provider: claude
    model: {model_name: claude-opus-4-6, thinking: {type: enabled, budget_tokens: 4096}}
    procedural_force_tool_choice: soft
    tool_routing_mode: off
    tool_trigger_keywords:
      issue_refund: [refund, money back]
"""


@pytest.fixture
def fresh(install):
    return install()


def test_apply_export_and_key_work_from_nothing(fresh):
    assert "acme: would publish version 1" in fresh.run("apply", "-", "--dry-run", stdin=DESIGNED)
    assert "unknown tenant 'acme'" in fresh.attempt("export", "acme").stderr

    applied = fresh.attempt("apply", "-", stdin=DESIGNED)
    assert "tool_trigger_keywords.issue_refund: +refund, +money back" in applied.stdout
    assert "acme: This composition can never force" in applied.stderr
    assert (
        fresh.run("apply", "-", stdin=fresh.run("export", "acme"))
        == "acme: unchanged at version 1\n"
    )

    [key] = fresh.run("key", "acme").splitlines()
    assert key.startswith("slg_")
    for path in (fresh.data_dir, fresh.data_dir / "secret_key", *fresh.data_dir.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["apply", "missing.yaml"], "", "cannot read missing.yaml"),
        (["apply", "-"], "tenants: [{slug: x, tool_routing_mode: loud}]", "tool_routing_mode"),
        (["import", "{}", "-"], "not json", "line 1: Not valid JSON"),
        (["import", "{}", "-", "--tools", "-"], "{}", "not a list of tools"),
        (["route", "{}", "-"], "", "holds no conversation"),
    ],
)
def test_bad_input_is_one_clear_error(product, new_tenant, arguments, stdin, message):
    slug = new_tenant().slug
    done = product.attempt(*(argument.format(slug) for argument in arguments), stdin=stdin)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_output_is_utf_8_in_any_locale(tmp_path):
    product = Installation(tmp_path, {"PYTHONIOENCODING": "ascii"})
    assert "→ Café" in product.apply(tenants=[{"slug": "a", "name": "Café"}])


def test_a_mistyped_setting_is_named(tmp_path):
    done = Installation(tmp_path, {"LEVERS_DEBUG": "ture"}).attempt("key", "x")
    assert done.stderr.startswith("Error: LEVERS_DEBUG")


def test_report_agrees_with_a_count_over_route(product, new_tenant, tmp_path):
    slug, tools = new_tenant().slug, tmp_path / "tools.json"
    tools.write_text(json.dumps(shop.tools("chat"), indent=1), encoding="utf-8-sig")
    needed = {shop.RESTART: "restart_service", "Restart the shell": "bash", "hello": "bash"}
    lines = shop.json_lines(shop.transcript(n, *turn) for n, turn in enumerate(needed.items()))

    imported = product.attempt("import", slug, "-", "--tools", tools, stdin=lines + "{bad\n")
    routed = [
        json.loads(line) for line in product.run("route", slug, "-", stdin=lines).splitlines()
    ]
    report = json.loads(product.run("report", slug, "--json"))

    assert ("3 new" in imported.stdout, "line 4" in imported.stderr) == (True, True)
    assert routed[0] == {
        "id": 0,
        "label": "action",
        "tools": ["restart_service", *shop.ALWAYS],
        "forced_tool": None,
        "in_scope": True,
    }
    missed = sum(
        tool not in line["tools"] for tool, line in zip(needed.values(), routed, strict=True)
    )
    assert (report["turns"], report["missed_turns"], missed) == (3, 1, 1)
    assert "66.7%" in product.run("report", slug)

    typo = f"tenants: [{{slug: {slug}, tool_trigger_keywords: {{get_ordr: [order]}}}}]"
    assert "nearest valid one is 'get_order'" in product.attempt("apply", "-", stdin=typo).stderr


def test_the_worker_replays_a_large_history_after_an_edit(product, new_tenant, operator):
    tenant = new_tenant()
    lines = shop.json_lines(shop.transcript(n, "What is a shell?", "bash") for n in range(1500))
    product.run("import", tenant.slug, "-", stdin=lines)
    tenant.report(missed_turns=1500)
    edit = {"tool_trigger_keywords": {"bash": ["shell"]}}
    operator.patch(f"/api/v1/tenants/{tenant.slug}/keywords", json=edit)
    tenant.report(tool_turns=1500, missed_turns=0, turns_awaiting_replay=0)


def test_apply_prints_the_verdict_and_a_dry_run_the_replay(product, new_tenant, tmp_path):
    slug, tools = new_tenant(tool_routing_mode="observe").slug, tmp_path / "tools.json"
    tools.write_text(json.dumps([{"name": name} for name in ("get_order", "bash", "sql")]))
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "get_order"}}]}
    lines = (
        json.dumps({"id": n, "messages": [shop.user(f"Run the script for parcel {n}"), call]})
        for n in range(40)
    )
    product.run("import", slug, "-", "--tools", tools, stdin="\n".join(lines))

    def apply(keyword, *options):
        keywords = {"get_order": [keyword], "bash": ["script"], "sql": ["table"]}
        tenant = {"slug": slug, "tool_routing_mode": "enforce", "tool_trigger_keywords": keywords}
        return product.run("apply", "-", *options, stdin=json.dumps({"tenants": [tenant]}))

    assert "Tool routing: unsafe." in apply("order")
    replay = apply("parcel", "--dry-run")
    assert "Replay of 40 turns: recall 0.0% → 100.0%" in replay
    assert "0 newly missed, 40 newly fixed" in replay
    assert "Tool routing: not_enough_data." in replay  # Those turns prompted the edit.
