import pytest

from levers.core.changes import describe_changes, merge
from levers.core.composition import Composition
from levers.core.composition_file import dump_file, load_file
from levers.core.profiles import ModelProfile, profile_for
from levers.core.providers import ProviderConfig
from levers.core.validation import CompositionError
from tests import shop


def entry(settings):
    return Composition.parse(load_file(f"tenants:\n- {{slug: a, {settings}}}").tenants[0].settings)


def test_only_the_slug_is_required():
    tenant = entry("")
    assert (tenant.tool_routing_mode, tenant.text_retention_days) == ("off", 30)
    assert tenant.always_include_tools == ["hydrate_context"]


def test_yaml_words_and_numbers_stay_what_was_written():
    tenant = entry(
        "tool_routing_mode: off, lazy_tooling: false, recall_target: 0.9, "
        "tool_trigger_keywords: {t: [no, on, 007, 1.10, 12:30, 2027-01-02], empty: }"
    )
    assert (tenant.tool_routing_mode, tenant.lazy_tooling, tenant.recall_target) == (
        "off",
        False,
        0.9,
    )
    assert tenant.tool_trigger_keywords == {"t": ["no", "on", "007", "1.10", "12:30", "2027-01-02"]}


def test_keywords_lose_stray_spaces_and_repeats():
    tenant = entry("tool_trigger_keywords: {t: [' money  back ', Refund, refund]}")
    assert tenant.tool_trigger_keywords == {"t": ["money back", "Refund"]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            "tool_routing: observe",
            "key 'tool_routing'; the nearest valid one is 'tool_routing_mode'",
        ),
        ("tool_routing_mode: on", r"tenants\[0\].tool_routing_mode: .*'enforce' \(got 'on'\)"),
        (
            "role_models: {acton: {model_name: m}}",
            "role 'acton'; the nearest valid one is 'action'",
        ),
        ("procedures: [{id: p}]", r"procedures\[0\].action_tool: Field required"),
        ("recall_target: 98", "recall_target: Input should be less than 1"),
        ("tool_trigger_keywords: {t: refund}", "tool_trigger_keywords.t: .* valid list"),
        ("tool_trigger_keywords: {t: ['a, b']}", "holds a comma"),
        ("tool_trigger_keywords: {t: ['a; b']}", "comma or semicolon"),
        ("tool_trigger_keywords: {t: ['取消、退款']}", "comma or semicolon"),
        ("tool_trigger_keywords: {t: ['*']}", "would match every message"),
        ("tool_trigger_keywords: {t: ['re*d']}", "only a trailing"),
        ("tool_trigger_keywords: {t: [a], t: [b]}", "line 2: the key 't' is repeated"),
        ("scope_filter_mode: enforce", "cannot be enforced until `scope` has keywords"),
        ("capabilities: {c: {mode: enforce, tools: [t]}}", "capabilities.c: with no `keywords`"),
        (
            "procedures: [{id: p, action_tool: a, preconditions: [b]},"
            " {id: q, action_tool: b, preconditions: [a]}]",
            "form a cycle, so none could run: a needs b needs a",
        ),
        ("procedures: [{id: p, action_tool: a, preconditions: [a]}]", "a needs a"),
        ("procedures: [{id: p, action_tool: a}, {id: p, action_tool: b}]", "used 2 times"),
        ("procedures: [{id: p, action_tool: a, requires: [plan == pro]}]", "in double quotes"),
        ("procedures: [{id: p, action_tool: a, requires: [be nice]}]", "must be a key, or a"),
        ("procedures: [{id: p, action_tool: a, preconditions: ['b_c, d_e']}]", "count as prose"),
        ("procedures: [{id: p, action_tool: a, preconditions: ['verify()']}]", "count as prose"),
        ("model: {model_name: m, thinking: {type: enabled}}", "needs a `budget_tokens`"),
        ("procedural_force_first_action_tool: maybe", "must be true or false"),
        (
            "procedural_force_first_action_tool: true, procedural_force_tool_choice: off",
            "says otherwise",
        ),
        ("name: [", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(CompositionError, match=message):
        entry(settings)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "lists no `tenants`"),
        ("slug: a", "in a list under `tenants:`"),
        ("- a", "should be a mapping"),
        ("tenants: [{slug: a}, {slug: a}]", "tenant 'a' is listed 2 times"),
        ("tenants: [{slug: a, name: Café}]".encode("cp1252"), "not UTF-8"),
        ("providers: [{name: p, kind: openai-compatible}]", "base_url: .* needs one"),
        ("providers: [{name: p, kind: openai, base_url: 'file:///x'}]", "starts with http"),
    ],
)
def test_a_bad_file_is_explained(content, message):
    with pytest.raises(CompositionError, match=message):
        load_file(content)


@pytest.mark.parametrize(
    "field", ["api_key_env: sk-hush-123", "base_url: 'https://me:hush@example.com'"]
)
def test_a_credential_in_the_wrong_place_is_refused_without_being_repeated(field):
    with pytest.raises(CompositionError) as refusal:
        load_file(f"providers: [{{name: p, kind: openai, {field}}}]")
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_reads_back_the_same_however_it_is_saved(encoding):
    original = shop.composition(tool_trigger_keywords={"null": ["off", "007", "取消", "~", "a: b"]})
    content = dump_file(original, 3, []).replace("\n", "\r\n").encode(encoding)
    [tenant] = load_file(content).tenants
    assert (Composition.parse(tenant.settings), tenant.version) == (original, 3)


@pytest.mark.parametrize(
    ("settings", "mode"),
    [("true", "soft"), ("false", "off"), ("true, procedural_force_tool_choice: hard", "hard")],
)
def test_forcing_has_a_second_spelling(settings, mode):
    tenant = entry(f"procedural_force_first_action_tool: {settings}")
    assert tenant.procedural_force_tool_choice == mode


@pytest.mark.parametrize(
    ("model", "expected"), [("gpt-6-luna", "long"), ("gpt-5.4", "short"), ("claude", "usual")]
)
def test_the_longest_route_prefix_wins(model, expected):
    tenant = entry("default_provider: usual, routes: {gpt-6: long, gpt-: short}")
    assert tenant.provider_for(model, "unused") == expected


@pytest.mark.parametrize(
    ("kind", "url", "root"),
    [
        ("anthropic", "", "https://api.anthropic.com/v1"),
        ("anthropic", "http://h/claude/", "http://h/claude/v1"),
        ("anthropic", "http://h/v1", "http://h/v1"),
        ("openai", "http://h", "http://h/v1"),
        ("openai-compatible", "http://h/v1beta/openai", "http://h/v1beta/openai"),
    ],
)
def test_base_urls_follow_each_sdks_habit(kind, url, root):
    assert ProviderConfig(name="p", kind=kind, base_url=url).api_root == root


def test_the_official_key_is_never_a_default_for_another_address():
    assert ProviderConfig(name="p", kind="openai").key_variable == "OPENAI_API_KEY"
    assert ProviderConfig(name="p", kind="openai", base_url="http://h").key_variable == ""


def test_profiles_match_whole_ids_and_dated_aliases():
    assert not profile_for("claude-opus-5", {}).binds_tools
    assert profile_for("claude-opus-5-5", {}).binds_tools
    assert profile_for("claude-haiku-4-5-20251001", {}).forcing == "unless_thinking"
    assert profile_for("claude-opus-5-9", {}) is None
    assert profile_for("claude-opus-5", {"claude-opus-5": ModelProfile()}).binds_tools


def test_changes_read_as_lines():
    before = {"mode": "off", "map": {"a": ["x", "y"], "b": ["z"]}}
    after = {"mode": "observe", "map": {"a": ["x", "w"]}, "name": "A"}
    assert list(describe_changes(before, after)) == [
        "mode: off → observe",
        "map.a: +w, -y",
        "map.b: -z",
        "name: (none) → A",
    ]


def test_edits_to_different_things_merge_and_edits_to_the_same_thing_clash():
    base = {"mode": "off", "map": {"a": [1], "b": [1], "c": [1]}}
    mine = {"mode": "off", "map": {"a": [2], "c": [2]}}
    theirs = {"mode": "on", "map": {"a": [1], "b": [1], "c": [3], "d": [3]}}
    assert merge(base, mine, theirs) == (
        {"mode": "on", "map": {"a": [2], "c": [2], "d": [3]}},
        ["map.c: this has meanwhile been changed to 3"],
    )
