"""Batch ids are stored, so every release must compute the ids that version 0.1.0 computed."""

from types import SimpleNamespace

import pytest

from data_ocean.config.file_format import Format
from data_ocean.config.section import Section
from loaders.batch_id import compute_batch_id


def compute_id(file_format, headers=None, options=None):
    feed = SimpleNamespace(
        name="sales", format=file_format, headers=headers or {}, options=Section(options or {}, "sales.toml")
    )
    return compute_batch_id(
        feed, source_name="a.csv", scope=None, cursor=None, checksum="c0ffee", predecessor="", layout="a,b"
    )


@pytest.mark.parametrize("file_format", [Format(), Format(decimal=".", date_order="DMY")])
def test_batch_id_with_default_settings_is_stable(file_format):
    assert compute_id(file_format) == "65efd0f2d919efcb85b7"


def test_batch_id_with_declared_settings_is_stable():
    file_format = Format(",", "MDY", "Europe/Paris", header=False, delimiter="\t")
    assert compute_id(file_format, {"Journée": "sold_on"}, {"tab": "Sales"}) == "15c30469508f2a9da7e2"


def test_encoding_and_escape_change_the_batch_id():
    formats = [Format(), Format(encoding="cp1250"), Format(escape="\\")]
    assert len({compute_id(file_format) for file_format in formats}) == 3
