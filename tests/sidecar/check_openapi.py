"""Checks an OpenAPI document, and replies and events against it: a JSON file of all three."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

document, replies, events = json.loads(Path(sys.argv[1]).read_text())
validate(document)


def references(value):
    if isinstance(value, dict):
        yield from [value["$ref"]] if "$ref" in value else []
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from references(item)


def validator(schema):
    return Draft202012Validator({**schema, "components": document["components"]})


dangling = {ref.split("/")[-1] for ref in references(document)}
dangling -= set(document["components"]["schemas"])
assert not dangling, dangling

untried = {
    (route, method, status)
    for route, operations in document["paths"].items()
    for method, operation in operations.items()
    for status in operation["responses"]
    if status.startswith("2")
}
for reply in replies:
    route, method, status = reply["route"], reply["method"].lower(), str(reply["status"])
    operation = document["paths"][route][method]
    untried.discard((route, method, status))
    if reply["sent"]:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        validator(schema).validate(json.loads(reply["sent"]))
    response = operation["responses"][status if status < "400" else "default"]
    if reply["text"]:
        kind = reply["type"].split(";")[0]
        body = json.loads(reply["text"]) if kind == "application/json" else reply["text"]
        validator(response["content"][kind]["schema"]).validate(body)
# Those take a full disk: the tests of faults see them.
assert {status for _, _, status in untried} == {"202"}, untried

socket = document["paths"]["/v1/streams/{id}/audio"]["get"]["responses"]["101"]
frame = validator(socket["content"]["application/json"]["schema"])
for event in events:
    frame.validate(event)
    # The schema must be strict enough to miss a field.
    for field in event:
        assert not frame.is_valid({k: v for k, v in event.items() if k != field}), (event, field)
seen = {event["type"] for event in events}
assert seen >= {"snapshot", "speaker_start", "speaker_end", "revision", "merge", "name"}, seen
assert seen >= {"transcript", "progress", "warning", "error", "ended"}, seen
