"""The protocol layer: converts LSP messages to calls of the workspace, and its results to LSP types."""

import asyncio
import re
from bisect import bisect_left
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from data_ocean.config.environment import ENVIRONMENTS_FILE
from data_ocean.errors import Diagnostic, Location, SqlError
from data_ocean.googlesql.formatter import format_sql
from data_ocean.googlesql.tokens import get_offset
from deployer.check.checker import CheckResult
from deployer.lsp import navigation
from deployer.lsp.completion import list_completions
from deployer.lsp.scopes import convert_to_sql_offset
from deployer.lsp.workspace import FileAnalysis, Workspace

_RELOAD_DELAY_SECONDS = 0.05  # A save also arrives as a file event. One reload handles both.
_RECHECK_DELAY_SECONDS = 0.5  # The other open files are checked after a pause in typing.
_NAME = re.compile(r"(?:`[^`]*`|\$\{\w*\}|[\w@]|\.(?=[\w`]))+|.?")
_MARKDOWN_PUNCTUATION = re.compile(r"[\\`*_\[\]<>#!|&~]")
_COMPLETION_KINDS = {
    "column": types.CompletionItemKind.Field,
    "variable": types.CompletionItemKind.Variable,
    "table": types.CompletionItemKind.Struct,
    "view": types.CompletionItemKind.Struct,
}


def run_server(root: Path | None, environment_name: str) -> None:
    """Serve standard input and output until the editor exits. Without `root`, the editor's is used."""
    _Session(root, environment_name).server.start_io()


class _Session:
    def __init__(self, root: Path | None, environment_name: str) -> None:
        self.server = LanguageServer("data-ocean", version("data-ocean"))
        self._has_explicit_root = root is not None
        self._workspace = Workspace((root or Path()).resolve(), environment_name, self._show_message)
        self._uris: dict[str, str] = {}  # Of the open files, as the editor spells them.
        self._files_with_diagnostics: set[str] = set()
        self._timers: dict[Callable[[], None], asyncio.TimerHandle] = {}
        self._register(types.INITIALIZE, self._select_root)
        self._register(types.INITIALIZED, self._start)
        self._register(types.TEXT_DOCUMENT_DID_OPEN, self._open_document)
        self._register(types.TEXT_DOCUMENT_DID_CHANGE, self._change_document)
        self._register(types.TEXT_DOCUMENT_DID_CLOSE, self._close_document)
        self._register(types.TEXT_DOCUMENT_DID_SAVE, self._schedule_reload)
        self._register(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, self._schedule_reload)
        self._register(types.TEXT_DOCUMENT_HOVER, self._build_hover)
        self._register(types.TEXT_DOCUMENT_DEFINITION, self._find_definition)
        self._register(types.TEXT_DOCUMENT_REFERENCES, self._find_references)
        self._register(types.TEXT_DOCUMENT_FORMATTING, self._format_document)
        completion_options = types.CompletionOptions(trigger_characters=[".", "`"])
        self._register(types.TEXT_DOCUMENT_COMPLETION, self._complete_name, completion_options)

    def _register(self, method: str, handler: Callable[..., object], options: object = None) -> None:
        # pygls sets attributes on a handler, which a bound method does not allow.
        self.server.feature(method, options)(lambda params: handler(params))

    def _show_message(self, message: str) -> None:
        self.server.window_show_message(types.ShowMessageParams(types.MessageType.Info, message))

    def _schedule(self, delay_seconds: float, callback: Callable[[], None]) -> None:
        """Run `callback` after the delay, and cancel its earlier call if that is still pending."""
        if timer := self._timers.get(callback):
            timer.cancel()
        self._timers[callback] = asyncio.get_running_loop().call_later(delay_seconds, callback)

    def _select_root(self, params: types.InitializeParams) -> None:
        uris = [*(item.uri for item in params.workspace_folders or ()), params.root_uri]
        roots = (Path(path).resolve() for uri in uris if uri and (path := to_fs_path(uri)))
        if not self._has_explicit_root:
            projects = (root for root in roots if (root / ENVIRONMENTS_FILE).is_file())
            self._workspace.root = next(projects, self._workspace.root)

    def _start(self, _: types.InitializedParams) -> None:
        capabilities = self.server.client_capabilities.workspace
        file_events = capabilities.did_change_watched_files if capabilities else None
        if file_events and file_events.dynamic_registration:
            watchers = [types.FileSystemWatcher(pattern) for pattern in ("**/sql/**", "**/config/**")]
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            registration = types.Registration(
                "project-files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options
            )
            self.server.client_register_capability(types.RegistrationParams([registration]))
        self._reload_project()

    def _schedule_reload(self, _: object) -> None:
        self._schedule(_RELOAD_DELAY_SECONDS, self._reload_project)

    def _reload_project(self) -> None:
        """Publish the diagnostics of all files on disk, and then those of the unsaved buffers."""
        errors, unchecked = self._workspace.reload_project()
        results = {file: CheckResult([], []) for file in (*self._files_with_diagnostics, *self._uris)}
        for diagnostic in errors:
            results.setdefault(diagnostic.file, CheckResult([], [])).errors.append(diagnostic)
        for diagnostic in unchecked:
            results.setdefault(diagnostic.file, CheckResult([], [])).unchecked.append(diagnostic)
        modified_files = [file for file in self._uris if self._is_modified(file)]
        for file, result in results.items():
            if file not in modified_files:
                self._publish_diagnostics(file, result)
        for file in modified_files:
            self._check_buffer(file)
        if modified_files:
            self._schedule(_RECHECK_DELAY_SECONDS, self._check_buffers)

    def _open_document(self, params: types.DidOpenTextDocumentParams) -> None:
        if file := self._resolve_file(params.text_document.uri):
            self._uris[file] = params.text_document.uri
            if self._is_modified(file):
                self._check_edit(file)
            elif file not in self._files_with_diagnostics:
                self._check_buffer(file)

    def _change_document(self, params: types.DidChangeTextDocumentParams) -> None:
        if file := self._resolve_file(params.text_document.uri):
            self._check_edit(file)

    def _check_edit(self, file: str) -> None:
        self._check_buffer(file)
        if len(self._uris) > 1:
            self._schedule(_RECHECK_DELAY_SECONDS, self._check_buffers)

    def _close_document(self, params: types.DidCloseTextDocumentParams) -> None:
        if file := self._resolve_file(params.text_document.uri):
            self._uris.pop(file, None)
            if self._workspace.close_file(file, self._read_disk_text(file)):
                self._schedule_reload(params)

    def _check_buffer(self, file: str) -> None:
        if self._workspace.is_checked_incrementally(file):
            self._publish_diagnostics(file, self._workspace.check_file(file, self._read_text(file)))

    def _check_buffers(self) -> None:
        for file in self._uris:
            self._check_buffer(file)

    def _publish_diagnostics(self, file: str, result: CheckResult) -> None:
        lines = self._read_text(file).split("\n")

        def convert_diagnostic(
            diagnostic: Diagnostic, severity: types.DiagnosticSeverity
        ) -> types.Diagnostic:
            name_range = self._build_range(lines, diagnostic.location or Location(file))
            return types.Diagnostic(name_range, diagnostic.text, severity, source="deploy check")

        diagnostics = [convert_diagnostic(error, types.DiagnosticSeverity.Error) for error in result.errors]
        diagnostics += [
            convert_diagnostic(
                item._replace(message=f"Unchecked: {item.message}"), types.DiagnosticSeverity.Hint
            )
            for item in result.unchecked
        ]
        (self._files_with_diagnostics.add if diagnostics else self._files_with_diagnostics.discard)(file)
        uri = self._build_uri(file)
        document_version = (
            self.server.workspace.get_text_document(uri).version if file in self._uris else None
        )
        self.server.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(uri=uri, diagnostics=diagnostics, version=document_version)
        )

    def _build_hover(self, params: types.HoverParams) -> types.Hover | None:
        if not (resolved := self._resolve_name(params.text_document.uri, params.position)):
            return None
        signature, description = navigation.describe_target(*resolved)
        escaped_description = _MARKDOWN_PUNCTUATION.sub(r"\\\g<0>", description)
        markdown = f"```sql\n{signature}\n```\n{escaped_description}".rstrip()
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, markdown))

    def _find_definition(self, params: types.DefinitionParams) -> types.Location | None:
        resolved = self._resolve_name(params.text_document.uri, params.position)
        location = resolved and navigation.locate_definition(resolved[0].owner, resolved[1])
        return self._convert_location(location) if location else None

    def _find_references(self, params: types.ReferenceParams) -> list[types.Location] | None:
        if not (resolved := self._resolve_name(params.text_document.uri, params.position)):
            return None
        owner, target = resolved[0].owner, resolved[1]
        definition = (
            navigation.locate_definition(owner, target) if params.context.include_declaration else None
        )
        locations = filter(None, (definition, *navigation.list_references(owner, target)))
        return [self._convert_location(location) for location in locations]

    def _complete_name(self, params: types.CompletionParams) -> list[types.CompletionItem]:
        file, project = self._resolve_file(params.text_document.uri), self._workspace.project
        if not (file and project and self._workspace.is_checked_incrementally(file)) or file.count("/") < 3:
            return []
        text = self._read_text(file)
        lines = text.split("\n")
        line, column = self._convert_position(lines, params.position)
        analysis = self._workspace.analyze_incomplete_file(file, text, get_offset(text, line, column))
        items = []
        for completion in list_completions(project, file, analysis, text, line, column):
            start, end = (
                self._build_position(lines, line, index) for index in (completion.start, completion.end)
            )
            is_quoted = lines[line - 1].startswith(("`", "$"), completion.start)
            items.append(
                types.CompletionItem(
                    completion.label,
                    kind=_COMPLETION_KINDS.get(completion.kind, types.CompletionItemKind.Function),
                    detail=completion.detail,
                    documentation=completion.description or None,
                    filter_text=completion.text if is_quoted else None,
                    text_edit=types.TextEdit(types.Range(start, end), completion.text),
                )
            )
        return items

    def _format_document(self, params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
        document = self.server.workspace.get_text_document(params.text_document.uri)
        text = _normalize_text(document.source)
        try:
            formatted = format_sql(text) if document.uri.lower().endswith(".sql") else text
        except SqlError:  # It is already shown as a diagnostic.
            return None
        lines = text.split("\n")
        document_range = types.Range(
            types.Position(0, 0), self._build_position(lines, len(lines), len(lines[-1]))
        )
        return [types.TextEdit(document_range, formatted)] if formatted != text else []

    def _resolve_name(
        self, uri: str, position: types.Position
    ) -> tuple[FileAnalysis, navigation.Target] | None:
        file = self._resolve_file(uri)
        text = self._read_text(file) if file else ""
        analysis = self._workspace.analyze_file(file, text) if file else None
        if not analysis or analysis.owner.text != text:
            return None
        offset = convert_to_sql_offset(analysis.owner, *self._convert_position(text.split("\n"), position))
        target = navigation.find_target(analysis, offset)
        return (analysis, target) if target else None

    def _resolve_file(self, uri: str) -> str | None:
        """Return the path of `uri` relative to the project root, or None if it is outside the project."""
        path = Path(to_fs_path(uri) or "/").resolve()
        root = self._workspace.root
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else None

    def _build_uri(self, file: str) -> str:
        return self._uris.get(file) or (self._workspace.root / file).as_uri()

    def _is_modified(self, file: str) -> bool:
        return self._workspace.is_checked_incrementally(file) and self._read_text(
            file
        ) != self._read_disk_text(file)

    def _read_text(self, file: str) -> str:
        if uri := self._uris.get(file):
            return _normalize_text(self.server.workspace.get_text_document(uri).source)
        return self._read_disk_text(file)

    def _read_disk_text(self, file: str) -> str:
        try:
            return (self._workspace.root / file).read_text(encoding="utf-8-sig", errors="replace")
        except OSError:
            return ""

    def _convert_position(self, lines: list[str], position: types.Position) -> tuple[int, int]:
        """Return the line and column, counted in characters from 1. The editor counts code units from 0."""
        line_index = min(position.line, len(lines) - 1)
        line, count_units = lines[line_index], self.server.workspace.position_codec.client_num_units
        indexes = range(len(line))
        return line_index + 1, bisect_left(
            indexes, position.character, key=lambda end: count_units(line[:end])
        ) + 1

    def _build_position(self, lines: list[str], line: int, character_index: int) -> types.Position:
        count_units = self.server.workspace.position_codec.client_num_units
        return types.Position(line - 1, count_units(lines[line - 1][:character_index]))

    def _build_range(self, lines: list[str], location: Location) -> types.Range:
        """Return the range of the name, or else of the character, at `location`."""
        line, start = min(max(location.line, 1), len(lines)), max(location.column - 1, 0)
        name = _NAME.match(lines[line - 1], start)
        end = name.end() if name else start
        return types.Range(self._build_position(lines, line, start), self._build_position(lines, line, end))

    def _convert_location(self, location: Location) -> types.Location:
        lines = self._read_text(location.file).split("\n")
        return types.Location(self._build_uri(location.file), self._build_range(lines, location))


def _normalize_text(text: str) -> str:
    """Return an editor's buffer as the project would read it from a file."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
