"""Fixtures and helpers that several test directories use."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def skip_unless_ci(reason):
    """Skip a test whose prerequisite is not installed. In CI, where nothing may be skipped, fail it."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
