"""Prints the field reference, from the CRDs on standard input."""

import sys
from collections.abc import Iterator
from typing import Any

import yaml

Schema = dict[str, Any]
# Fields whose insides have a section of their own.
SHARED = {"runtime": "the-runtime", "template": "sparkexecution", "conditions": "conditions"}


def type_of(schema: Schema) -> str:
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"] if value is not None)
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    if "additionalProperties" in schema:
        return f"map of {type_of(schema['additionalProperties'])}"
    return "time" if schema.get("format") == "date-time" else str(schema.get("type", "text or number"))


def rows(schema: Schema, path: str) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        words = (
            " ".join(field.get("description", "").split()).replace("|", r"\|").replace("<", "&lt;").replace("*", r"\*")
        )
        is_shared = name in SHARED and path in ("spec.", "status.")
        kind = f"[see there](#{SHARED[name]})" if is_shared else type_of(field)
        default = field.get("default")
        default = (
            ""
            if default is None or isinstance(default, dict | list)
            else f"`{yaml.safe_dump(default).splitlines()[0]}`"
        )
        yield f"| `{path}{name}` | {kind} | {'required' if name in schema.get('required', []) else default} | {words} |"
        if not is_shared:
            yield from rows(field.get("items", field), f"{path}{name}{'[]' if 'items' in field else ''}.")


def section(title: str, words: str, *parts: tuple[Schema, str]) -> None:
    print(f"\n## {title}\n\n{words}\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|")
    print(*(row for schema, path in parts for row in rows(schema, path)), sep="\n")


if __name__ == "__main__":
    print("# Field reference\n\n`make generate` writes this from the CRDs. Each kind is in `rekindle.dev/v1alpha1`.")
    kinds = {
        it["spec"]["names"]["kind"]: it["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        for it in yaml.safe_load_all(sys.stdin)
    }
    for kind, root in kinds.items():
        section(kind, root["description"], *((root["properties"][part], f"{part}.") for part in ["spec", "status"]))
    spec, status = (kinds["SparkCluster"]["properties"][part]["properties"] for part in ["spec", "status"])
    section("The runtime", "What it leaves out comes from the Helm value `defaults.runtime`.", (spec["runtime"], ""))
    section("Conditions", "Each entry of `status.conditions`.", (status["conditions"]["items"], ""))
