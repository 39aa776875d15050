"""Decoding, and the refusal of binary files."""

import bz2
import gzip
import lzma
import random

import pytest

from data_ocean.errors import ConfigError
from tests.loaders.readers.support import read_content, read_error

HEADER = "code;label;amount\r\n"


def build_csv(label, encoding):
    return f"{HEADER}A1;{label};2,5\r\n".encode(encoding)


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        ("Łódź, Włocławek", "windows-1250"),
        ("Société Générale à Nîmes", "mac-roman"),
        ("Crème", "windows-1252"),
        ("東京", "shift_jis"),
        ("plain", "utf-16-le"),
        ("Crème", "utf-16-be"),
        ("Crème", "utf-16"),
        ("Crème", "utf-8-sig"),
    ],
)
def test_declared_encoding_is_used_without_a_warning(label, encoding):
    result = read_content(build_csv(label, encoding), encoding=encoding)
    assert (result.rows, result.warnings) == ([["A1", label, "2,5"]], [])


@pytest.mark.parametrize("actual_encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_file_is_read_although_a_code_page_is_declared(actual_encoding):
    assert read_content(build_csv("Łódź", actual_encoding), encoding="cp1250").rows[0][1] == "Łódź"


def test_declared_utf_8_has_no_fallback():
    assert (
        read_error(build_csv("Été", "cp1252"), encoding="utf-8").message == "line 2 is not valid utf-8 text."
    )


@pytest.mark.parametrize(
    ("label", "encoding", "decoded_cell"),
    [
        ("Łódź", "cp1250", "£ódŸ"),
        ("Société", "mac-roman", "SociŽtŽ"),
        ("L’été à 5 €", "cp1252", "L’été à 5 €"),
    ],
)
def test_assumed_code_page_is_reported_with_a_decoded_cell(label, encoding, decoded_cell):
    [warning] = read_content(build_csv(label, encoding)).warnings
    assert f"decoded as Windows-1252: line 2 has {decoded_cell!r}. Set format.encoding" in warning


def test_code_page_warning_of_a_masked_feed_quotes_no_cell():
    [warning] = read_content(build_csv("Congé SECRET", "cp1252"), options={"mask": ["label"]}).warnings
    assert "Windows-1252" in warning
    assert "SECRET" not in warning


def test_byte_that_windows_1252_lacks_fails_with_the_setting():
    diagnostic = read_error(build_csv("Crème", "mac-roman"))
    assert diagnostic.message == "line 2 is not valid cp1252 text."
    assert "format.encoding" in diagnostic.hint


def test_first_accent_after_many_ascii_chunks_is_decoded():
    result = read_content((HEADER + "A1;plain;1\r\n" * 30_000 + "A2;Été;1\r\n").encode("cp1252"))
    assert (result.line_numbers[-1], result.rows[-1]) == (30_002, ["A2", "Été", "1"])
    assert "line 30002 has 'Été'" in result.warnings[0]


@pytest.mark.parametrize(("first", "second", "line"), [("utf-8", "cp1252", 2), ("cp1252", "utf-8", 3)])
def test_file_that_mixes_two_encodings_fails(first, second, line):
    row = "A1;« Été\u00a0»;1\n"
    message = read_error(HEADER.encode() + row.encode(first) + row.encode(second)).message
    assert f"mixes two encodings: line {line} is UTF-8" in message


@pytest.mark.parametrize(
    "settings", [{"encoding": "klingon"}, {"encoding": "hex"}, {"escape": '"'}, {"escape": "ab"}], ids=str
)
def test_invalid_format_setting_is_named(settings):
    with pytest.raises(ConfigError, match=f"{next(iter(settings))} must"):
        read_content(HEADER, **settings)


TABLE = b"".join(b"A%d,bolt,%d\n" % (number, number) for number in range(300))
BINARY_FILES = {
    "png": b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x02\x00\x81\x8d\xff",
    "pdf": b"%PDF-1.7\n1,2,3\n",
    "bzip2": bz2.compress(TABLE),
    "xz": lzma.compress(TABLE),
    "gzip twice": gzip.compress(gzip.compress(TABLE, mtime=0)),
    "tar": b"parts.csv".ljust(512, b"\0") + TABLE,
    "sqlite": b"SQLite format 3\0" + TABLE,
    "random": random.Random(0).randbytes(2000),
}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("name", BINARY_FILES)
def test_binary_file_is_refused(name, header):
    assert (
        read_error(BINARY_FILES[name], header=header).message == "is a binary file in an unsupported format."
    )


def test_declared_control_character_delimiter_is_not_binary():
    content = "code\x01label\x01amount\nA1\x01bolt\x011\n"
    assert read_content(content, delimiter="\x01").rows == [["A1", "bolt", "1"]]
