"""Makes the requests: schemathesis's from the schema, and valid ones with one awkward value."""

import copy
import json
import os
import random
from unittest import mock
from urllib.parse import quote, urlencode

import schemathesis
from hypothesis import Phase, given, settings
from hypothesis.internal.conjecture import providers
from requests import Request as Unprepared
from schemathesis import GenerationMode
from urllib3 import encode_multipart_formdata

from tests.mutations import AWKWARD, places_in, seeded
from tests.production.fuzzing.examples import BODIES, IDS, SLUG, UPLOADS
from tests.production.fuzzing.request import Request

EXAMPLES = 3  # Of each operation, in each of schemathesis's modes.
AWKWARD_EXAMPLES = int(os.environ.get("MORE_EXAMPLES", "1"))
_VALUES = [
    *AWKWARD,
    float("nan"),
    float("inf"),
    10**400,
    {"\ud83d": "a"},
    "9999-12-31T23:59:59-23:59",
]
_TEXTS = ["\0", "\ud83d", "😀" * 300, "x" * 5000, "-1", str(2**31), str(2**63), "9" * 5000]


def requests_for(document):
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    schema = schemathesis.openapi.from_dict(document, config=config)
    for path, methods in document["paths"].items():
        for method, described in methods.items():
            requests = _requests_to(schema[path][method], described)
            yield from {repr(request): request for request in requests}.values()


def _requests_to(operation, described):
    name = described["operationId"].split("_", 3)[-1]  # After dashboard_api_<module>_.
    body = _encoded(name, BODIES.get(name) or UPLOADS.get(name))
    yield (valid := Request(operation.method.upper(), operation.path, *body, ids=IDS.get(name, {})))
    yield from _from_schema(operation, GenerationMode.POSITIVE)
    if _has_a_rule_to_break(described):
        yield from _from_schema(operation, GenerationMode.NEGATIVE)
    yield from _awkward_parameters(valid, described, ["a\0b"])  # The commonest fault.
    awkward = [*_awkward_parameters(valid, described, _TEXTS), *_awkward_bodies(valid, name)]
    yield from random.Random(name).sample(awkward, min(len(awkward), AWKWARD_EXAMPLES))


def _has_a_rule_to_break(described):
    """All that a URL can hold is a string."""
    kinds = {parameter["schema"].get("type") for parameter in described["parameters"]}
    return "requestBody" in described or bool(kinds - {"string"})


def _from_schema(operation, mode):
    cases = []

    @settings(seeded(EXAMPLES), phases=[Phase.generate])
    @given(operation.as_strategy(mode))
    def collect(case):
        cases.append(case)

    # Hypothesis would draw on the constants of whichever modules earlier tests have imported.
    with mock.patch.object(providers, "_get_local_constants", providers.Constants):
        collect()
    for number, case in enumerate(cases):
        # A generated id is a 404 and a generated slug a 422, so most requests keep the real ones.
        is_wild = number % 3 == 2
        if isinstance(case.body, dict) and "slug" in case.body and not is_wild:
            case.body["slug"] = "new" if operation.path.endswith("/tenants") else SLUG
        parts = case.as_transport_kwargs(base_url="http://testserver")
        sent = Unprepared(**{k: v for k, v in parts.items() if k != "cookies"}).prepare()
        body = sent.body.encode() if isinstance(sent.body, str) else sent.body or b""
        ids = {k: str(v) for k, v in case.path_parameters.items() if is_wild}
        kind, query = sent.headers.get("Content-Type", ""), sent.url.partition("?")[2]
        if boundary := kind.partition("boundary=")[2]:  # It is random.
            body, kind = body.replace(boundary.encode(), b"edge"), kind.replace(boundary, "edge")
        yield Request(operation.method.upper(), operation.path, body, kind, query, ids)


def _awkward_parameters(valid, described, texts):
    for parameter in described["parameters"]:
        for text in (text.encode(errors="surrogatepass") for text in texts):
            if parameter["in"] == "path":
                yield valid._replace(ids={parameter["name"]: quote(text)})
            else:
                yield valid._replace(query=urlencode({parameter["name"]: text}))


def _awkward_bodies(valid, name):
    body = copy.deepcopy(BODIES.get(name) or UPLOADS.get(name))
    for holder, key in list(places_in(body)):
        original = holder[key]
        for holder[key] in _VALUES:
            yield valid._replace(body=_encoded(name, body)[0])
        holder[key] = original


def _encoded(name, body):
    if name not in UPLOADS:
        return (json.dumps(body).encode(), "application/json") if body else (b"", "")
    files = {field: (field, _file(content)) for field, content in body.items()}
    return encode_multipart_formdata(files, boundary="edge")


def _file(content):
    text = "\n".join(map(json.dumps, content)) if isinstance(content, list) else str(content)
    return text.encode(errors="surrogatepass")
