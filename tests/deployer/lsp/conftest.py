import asyncio
import sys

import pytest
import pytest_asyncio
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities

from tests.deployer.check.annotated_project import MARKER, AnnotatedProject

TIMEOUT_SECONDS = 30


def find_position(text):
    """Return the position of the marker in `text`, with the column in UTF-16 code units."""
    lines = text[: text.index(MARKER)].split("\n")
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


class Editor:
    """A real LSP client of `deploy lsp`. In the text of a buffer, the marker stands for the cursor."""

    def __init__(self, client, root):
        self.client, self.root, self.versions, self.texts = client, root, {}, {}

    def build_identifier(self, file):
        return types.TextDocumentIdentifier((self.root / file).as_uri())

    async def edit_buffer(self, file, text):
        """Open or replace a buffer without saving it, and return its diagnostics."""
        uri, self.texts[file] = self.build_identifier(file).uri, text.replace(MARKER, "")
        self.versions[file] = version = self.versions.get(file, 0) + 1
        if version == 1:
            item = types.TextDocumentItem(uri, "sql", version, self.texts[file])
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            change = types.TextDocumentContentChangeWholeDocument(self.texts[file])
            document = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        await self.format_buffer(file)  # The server answers a request after the earlier notifications.
        return self.list_diagnostics(file)

    def save_buffer(self, file):
        (self.root / file).write_text(self.texts[file], encoding="utf-8")
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self.build_identifier(file)))

    def close_buffer(self, file):
        del self.versions[file], self.texts[file]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.build_identifier(file)))

    def list_diagnostics(self, file):
        return list(self.client.diagnostics.get(self.build_identifier(file).uri, ()))

    async def wait_for_messages(self, file, expected):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while [diagnostic.message for diagnostic in self.list_diagnostics(file)] != expected:
                await asyncio.sleep(0.01)

    async def format_buffer(self, file):
        params = types.DocumentFormattingParams(self.build_identifier(file), types.FormattingOptions(4, True))
        return await self.client.text_document_formatting_async(params)

    async def send_request(self, method, params_class, file, text, **options):
        """Set the buffer to `text`, and send the request `method` for the position of its marker."""
        await self.edit_buffer(file, text)
        params = params_class(
            text_document=self.build_identifier(file), position=find_position(text), **options
        )
        return await self.client.protocol.send_request_async(method, params)

    def describe_location(self, location):
        """Return the file name, line number and covered text of an LSP location."""
        file = location.uri.removeprefix(f"{self.root.as_uri()}/")
        start, end = location.range.start, location.range.end
        line = (self.texts.get(file) or (self.root / file).read_text()).split("\n")[start.line]
        return file.rpartition("/")[2], start.line + 1, line[start.character : end.character]


@pytest.fixture
def project(tmp_path):
    project = AnnotatedProject(tmp_path.resolve() / "my shop")
    project.write_table(
        "customers",
        "(\n  id INT64,\n  name STRING OPTIONS (description = 'Legal *name*.'),\n"
        "  address STRUCT<city STRING>\n)\n"
        "OPTIONS (description = 'One row per customer.')",
    )
    project.write_view("V_customers", "SELECT id, name AS label FROM `${shop}.DM.customers`")
    return project


@pytest_asyncio.fixture
async def editor(project):
    command = [sys.executable, "-c", "from deployer.cli import main; main()", "lsp", "--stdio"]
    client = await ClientServerConfig(server_command=command).start()
    params = types.InitializeParams(client_capabilities("visual-studio-code"), root_uri=project.root.as_uri())
    await client.initialize_session(params)
    yield Editor(client, project.root)
    await client.shutdown_session()
    await client.stop()
    assert client.error is None
    assert [message for message in client.messages if message.type == types.MessageType.Error] == []
