"""Reads the queries recorded on real BigQuery. They are third-party data, kept outside this repository."""

import json
import os
from pathlib import Path


def read_recorded_cases():
    """Return the cases in the JSON Lines file that the environment variable RECORDED names."""
    path = os.environ.get("RECORDED")
    assert path, "Set RECORDED to the file of recorded cases: make test-recorded RECORDED=cases.jsonl"
    cases = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
    assert cases, f"{path} contains no cases."
    return cases
