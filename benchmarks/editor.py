"""The time from an edit to its diagnostics in `deploy lsp`, in this project and in one of 2,500 objects."""

import asyncio
import statistics
import sys
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks.check import create_view_project
from benchmarks.harness import BIN_DIRECTORY, ROOT
from data_ocean.config.environment import load_environment
from data_ocean.googlesql.placeholders import PLACEHOLDER
from data_ocean.googlesql.tokens import tokenize
from deployer.project import load_project

_LAYER_COUNT, _LAYER_WIDTH = 10, 250
_EDITS_PER_FILE = 3
# Each view joins two of the layer below, so a view of the top layer depends on 500 others or so.
_VIEWS = {
    f"v_{layer}_{index}": "SELECT a.id, a.amount + COALESCE(b.amount, 0) AS amount\n"
    f"FROM <v_{layer - 1}_{2 * index % _LAYER_WIDTH}> AS a\n"
    f"LEFT JOIN <v_{layer - 1}_{(2 * index + 1) % _LAYER_WIDTH}> AS b ON a.id = b.id"
    if layer
    else f"SELECT 1 AS id, {index} AS amount"
    for layer in range(_LAYER_COUNT)
    for index in range(_LAYER_WIDTH)
}


def insert_error(text: str, name: str) -> str:
    """Insert the unknown `name` into the last WHERE or ON clause of `text`. Return "" if there is none."""
    tokens = list(tokenize(PLACEHOLDER.sub(lambda match: "_" * len(match[0]), text)))
    keywords = [
        token
        for token, following in pairwise(tokens)
        if token.key in ("WHERE", "ON") and following.key not in ("ERROR", "")
    ]
    return f"{text[: keywords[-1].end]} {name} AND{text[keywords[-1].end :]}" if keywords else ""


async def measure_latencies(root: Path, files: Sequence[str]) -> dict[str, float]:
    """Return each file's median seconds from an edit to the diagnostics that report it."""
    client = LanguageClient("benchmark", "1")
    published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(str(BIN_DIRECTORY / "deploy"), "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=root.as_uri()))
    client.initialized(types.InitializedParams())
    latencies = {}
    for file in files:
        uri, text, samples = (root / file).as_uri(), (root / file).read_text(encoding="utf-8"), []
        document = types.TextDocumentIdentifier(uri)
        client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "sql", 0, text))
        )
        await client.text_document_hover_async(types.HoverParams(document, types.Position(0, 0)))
        # Every edit has a new name, so the edited statement is never in the cache. The last edit is an undo.
        for version in range(1, _EDITS_PER_FILE + 2):
            name = f"unknown_{time.time_ns()}"
            is_undo = version > _EDITS_PER_FILE
            change = types.TextDocumentContentChangeWholeDocument(
                text if is_undo else insert_error(text, name)
            )
            versioned_document = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
            started = time.perf_counter()
            client.text_document_did_change(types.DidChangeTextDocumentParams(versioned_document, [change]))
            while ((params := await published.get()).uri, params.version) != (uri, version):
                pass
            if not is_undo:
                samples.append(time.perf_counter() - started)
                if not any(name in diagnostic.message for diagnostic in params.diagnostics):
                    sys.exit(f"The server did not report {name} in {file}: {params.diagnostics}")
        client.text_document_did_close(types.DidCloseTextDocumentParams(document))
        latencies[file] = statistics.median(samples)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()  # type: ignore[no-untyped-call]
    return latencies


def report_latencies(root: Path, max_file_count: int) -> None:
    """Edit the hand-written views and routines, or the `max_file_count` that are last in dependency order."""
    project = load_project(load_environment("local", root))
    editable = (
        obj for obj in project.objects if obj.kind != "table" and obj.file not in project.generated.texts
    )
    files = list(dict.fromkeys(obj.file for obj in editable if insert_error(obj.text, "x")))[-max_file_count:]
    latencies = asyncio.run(measure_latencies(root, files))
    slowest_file = max(latencies, key=lambda file: latencies[file])
    print(
        f"  {len(project.objects):>5,} objects, {len(files)} files edited: "
        f"median {statistics.median(latencies.values()) * 1000:.0f} ms, "
        f"slowest {latencies[slowest_file] * 1000:.0f} ms ({Path(slowest_file).name})",
        flush=True,
    )


def main() -> None:
    print("From an edit to its diagnostics in deploy lsp")
    report_latencies(ROOT, 1000)
    with TemporaryDirectory() as directory:
        create_view_project(Path(directory).resolve(), _VIEWS)
        report_latencies(Path(directory).resolve(), 10)
