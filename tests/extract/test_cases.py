"""The conformance cases in `cases.jsonl`, which are model-written from the behaviour of clawgs 0.3."""

import json
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from clawgs_store.cli.group import clawgs
from clawgs_store.system.shipped import shipped_path
from transcripts import Claude, Codex, write

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]
SCHEMA = jsonschema.Draft202012Validator(json.loads(Path(shipped_path("references/clawgs.v2.schema.json")).read_text()))
UNDER_ROOT = {"claude": [Claude().path], "codex": [Codex().path], "auto": []}
MISSING = "nothing"


def lookup(value, path):
    for key in path.split("."):
        try:
            value = value[int(key) if isinstance(value, list) else key]
        except LookupError:
            return MISSING
    return json.dumps(value, sort_keys=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case_holds_for_a_loose_file_and_through_the_store(box, case):
    lines = [line["$raw"] if isinstance(line, dict) and "$raw" in line else json.dumps(line) for line in case["lines"]]
    wanted = {path: json.dumps(value, sort_keys=True) for path, value in case["expect"].items()}
    wanted |= dict.fromkeys(case["absent"], MISSING)
    for place in ["loose.jsonl", *UNDER_ROOT[case["tool"]]]:
        file = write(box.home / place, "".join(f"{line}\n" for line in lines).encode())
        result = CliRunner().invoke(clawgs, ["extract", "--tool", case["tool"], "--input", str(file), *case["flags"]])
        document = json.loads(result.stdout)
        SCHEMA.validate(document)
        assert {path: lookup(document, path) for path in wanted} == wanted
        assert box.db.exists() == (place != "loose.jsonl")
