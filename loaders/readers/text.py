"""Decodes a text file into chunks of complete lines."""

import codecs
import logging
import re
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from data_ocean.errors import Diagnostic
from loaders import limits
from loaders.errors import SourceError
from loaders.readers.compression import iter_decompressed_chunks
from loaders.readers.options import ReadOptions

_DEFAULT_CODE_PAGE = "cp1252"
_ENCODING_HINT = "Save the file as UTF-8, or set format.encoding in the feed's TOML."
# The UTF-8 bytes of accented letters, curly quotes and the euro sign. Real Windows-1252 text has none.
_UTF8_SEQUENCE = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2[\x80\x82][\x80-\xbf]")
_NON_ASCII_CELL = re.compile(r'[^,;|"\t\r\n\x80-\U0010ffff]{0,30}[^\0-\x7f][^,;|"\t\r\n]{0,30}')
_CONTROL_BYTES = bytes({*range(1, 32)} - {*b"\t\n\v\f\r\x1a\x1b"})
_SIGNATURE_BYTES = 1024

logging.getLogger("bs4").addHandler(logging.NullHandler())  # Decoding errors are raised below instead.


def read_text(file: BinaryIO, options: ReadOptions) -> Iterator[str]:
    """Yield the text of `file` in non-empty chunks. Only the last can lack a final line break.

    Raises SourceError if `file` is binary, is not valid in its encoding, or exceeds a limit.
    """
    decoder, line_number, partial_line = _Decoder(options), 1, ""
    for index, chunk in enumerate(chain(iter_decompressed_chunks(file), [b""])):
        if index == 0:
            _check_is_text(chunk, options)
        text = partial_line + decoder.decode(chunk, line_number)
        if (nul_index := text.find("\0")) >= 0:
            nul_line_number = line_number + text.count("\n", 0, nul_index)
            options.warn(f"line {nul_line_number} contains a NUL character, which is read as a space.")
            text = text.replace("\0", " ")
        # A lone CR also ends a line, but a CR at the end of the chunk may be half of a CRLF.
        end = (text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1) if chunk else len(text)
        text, partial_line = text[:end], text[end:]
        line_number += text.count("\n")
        limits.check_size(len(partial_line), limits.MAX_LINE_BYTES, f"line {line_number}")
        # Concatenated exports repeat the byte order mark, and DOS ends a file with Ctrl-Z.
        if text := text.replace("\ufeff", "").removesuffix("\x1a"):
            yield text


class _Decoder:
    """Decodes consecutive chunks. The first chunk that is not ASCII determines the encoding."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._encoding = ""
        self._decoder: codecs.IncrementalDecoder | None = None

    def decode(self, chunk: bytes, line_number: int) -> str:
        """Return the text of `chunk`, which starts on `line_number`. An empty chunk marks the end."""
        is_detected_here = self._decoder is None
        if self._decoder is None:
            if chunk.isascii() and not _is_unicode_declared(self._options):
                return chunk.decode("ascii")
            self._encoding = _detect_encoding(chunk, self._options)
            self._decoder = codecs.getincrementaldecoder(self._encoding)()
        if self._encoding == _DEFAULT_CODE_PAGE and (match := _UTF8_SEQUENCE.search(chunk)):
            line_number += chunk.count(b"\n", 0, match.start())
            message = f"mixes two encodings: line {line_number} is UTF-8, but other text is not."
            raise SourceError(Diagnostic(message, hint="Export the whole file again as UTF-8."))
        try:
            text = self._decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            line_number += chunk.count(b"\n", 0, getattr(error, "start", 0))
            message = f"line {line_number} is not valid {self._encoding} text."
            raise SourceError(Diagnostic(message, hint=_ENCODING_HINT)) from None
        if is_detected_here and self._encoding == _DEFAULT_CODE_PAGE and not self._options.encoding:
            self._warn_about_assumed_code_page(text, line_number)
        return text

    def _warn_about_assumed_code_page(self, text: str, line_number: int) -> None:
        example = ""
        if not self._options.is_masked and (match := _NON_ASCII_CELL.search(text)):
            line_number += len(text[: match.start() + 1].splitlines()) - 1
            example = f": line {line_number} has {match[0]!r}"
        self._options.warn(
            f"is not UTF-8, so it is decoded as Windows-1252{example}. "
            'Set format.encoding to "windows-1252" to confirm that, or to the actual encoding.'
        )


def _is_unicode_declared(options: ReadOptions) -> bool:
    return (options.encoding or "").startswith("utf")


def _detect_encoding(chunk: bytes, options: ReadOptions) -> str:
    """Return the Unicode encoding of `chunk` if it has one, and otherwise the feed's code page."""
    from bs4.dammit import UnicodeDammit

    code_page = options.encoding or _DEFAULT_CODE_PAGE
    # Statistical detection misreads short texts, so only a byte order mark or valid UTF-8 is trusted.
    # Latin-1 decodes any bytes, which stops the library before it guesses.
    candidates = [code_page if _is_unicode_declared(options) else "utf-8", "latin-1"]
    encoding = UnicodeDammit(chunk, user_encodings=candidates).original_encoding
    return encoding if encoding and encoding.startswith("utf") else code_page


def _check_is_text(first_chunk: bytes, options: ReadOptions) -> None:
    """Raise SourceError if the start of a file has the control characters of a binary format."""
    is_wide = (options.encoding or "").startswith(("utf-16", "utf-32"))
    if is_wide or first_chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return
    start = first_chunk[:_SIGNATURE_BYTES].replace((options.delimiter or ",").encode(), b",")
    control_count = len(start) - len(start.translate(None, _CONTROL_BYTES))
    if control_count > 2 + len(start) // 100 or re.match(rb"%PDF-|[^\r\n]*\0", start):
        hint = (
            "The supported formats are CSV and newline-delimited JSON (both optionally gzipped), Parquet, "
            'xlsx, xls and ods. For UTF-16 without a byte order mark, set format.encoding = "utf-16-le".'
        )
        raise SourceError(Diagnostic("is a binary file in an unsupported format.", hint=hint))
