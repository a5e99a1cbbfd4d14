import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.tools.definitions import provider_names, provider_schema

TEXT = {"type": "string"}


def test_names_change_no_more_than_they_must():
    names = provider_names(["orders.get", "a_b", "a.b"])
    assert (names["orders.get"], names["a_b"]) == ("orders_get", "a_b")
    assert re.fullmatch("a_b_[0-9a-f]{8}", names["a.b"])


@given(
    st.lists(st.builds(str.__add__, st.sampled_from(["", "x" * 62]), st.text("a._é", max_size=4)))
)
def test_names_are_valid_distinct_and_independent_of_order(names):
    mapped = provider_names(names)
    assert all(re.fullmatch("[a-zA-Z0-9_-]{1,64}", name) for name in mapped.values())
    assert len(set(mapped.values())) == len(set(names))
    assert provider_names(names[::-1]) == mapped


@pytest.mark.parametrize("schema", [{}, {"type": "object"}, {"properties": None}])
def test_a_schema_is_an_object_with_properties(schema):
    assert provider_schema(schema) == {"type": "object", "properties": {}}


def test_arrays_get_items_and_values_are_left_alone():
    value = {"default": {"type": "array"}}
    schema = {"properties": {"type": {"anyOf": [{"type": ["array", "null"]}]}, "shape": value}}
    assert provider_schema(schema)["properties"] == {
        "type": {"anyOf": [{"type": ["array", "null"], "items": {}}]},
        "shape": {"default": {"type": "array"}},
    }


def test_branches_at_the_top_become_properties_and_a_note():
    by_id = {"properties": {"by": {"const": "id"}, "id": TEXT}, "$ref": "#/$defs/ById"}
    by_email = {"properties": {"by": {"const": "email"}, "email": TEXT}, "required": ["email"]}
    schema = provider_schema(
        {"oneOf": [{"$ref": "#/$defs/ById"}, by_email], "$defs": {"ById": by_id}}
    )
    assert "oneOf" not in schema
    assert '"required": ["email"]' in schema["description"]
    assert schema["properties"] == {
        "by": {"anyOf": [{"const": "id"}, {"const": "email"}]},
        "id": TEXT,
        "email": TEXT,
    }
