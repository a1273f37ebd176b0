"""Compares JSON with Slurm's own OpenAPI document, if SLURM_OPENAPI names a copy of it."""

import functools
import json
import os
from pathlib import Path

TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,), "array": (list,),
         "object": (dict,)}


@functools.cache
def schemas():
    path = os.environ.get("SLURM_OPENAPI")
    return json.loads(Path(path).read_text())["components"]["schemas"] if path else None


def compare(value, schema, where):
    if "$ref" in schema:
        schema = schemas()[schema["$ref"].rpartition("/")[2]]
    assert type(value) in TYPES[schema.get("type", "string")], f"{where} is {value!r}"
    assert value in schema.get("enum", [value]), f"{where} is {value!r}"
    if isinstance(value, list):
        for item in value:
            compare(item, schema["items"], where + "[]")
    elif isinstance(value, dict) and (value or not where.endswith(".job_resources")):  # It is {} until a job starts.
        assert value.keys() ^ schema["properties"].keys() == set(), where
        for key, member in value.items():
            compare(member, schema["properties"][key], f"{where}.{key}")


def check_shape(value, name):
    """Every field must be there, with its type, and no other."""
    if schemas():
        compare(value, schemas()[f"v0.0.45_{name}"], name)
    return value
