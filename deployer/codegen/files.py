"""Compares the files that a project should have with those on disk, and writes the difference."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from data_ocean.errors import Diagnostic, Location
from deployer.codegen.common import is_format_1_file, read_common_files
from deployer.codegen.header import add_header, compute_digest, has_header, parse_header
from deployer.codegen.specs import FileSpec

_TEMPLATES = Path(__file__).with_name("templates")
_SHARED_TEMPLATES = ("macros", "pattern/fragments")


@dataclass
class GeneratedFiles:
    """The up-to-date generated files of a project, by relative path, and how those on disk differ."""

    texts: dict[str, str] = field(default_factory=dict)  # Without the files that a user has taken over.
    origins: dict[str, str | None] = field(default_factory=dict)  # With them.
    stale: list[str] = field(default_factory=list)  # Missing or different on disk.
    obsolete: list[str] = field(default_factory=list)  # On disk, but no longer generated.
    edited: list[str] = field(default_factory=list)  # Stale or obsolete, and changed under the header.

    def build_edit_errors(self) -> list[Diagnostic]:
        hint = (
            "To keep the edit, delete the header: the file is then yours, and is not generated again. "
            "To discard the edit, run `deploy generate --force`."
        )
        return [
            Diagnostic("This generated file was edited.", Location(path, 1, 1), hint) for path in self.edited
        ]

    def write(self, root: Path, paths: Iterable[str] | None = None) -> None:
        """Write `paths` (by default the stale files) under `root`, and delete the obsolete files."""
        from data_ocean.cache import write_atomically

        for path in self.stale if paths is None else paths:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(root / path, self.texts[path].encode())
        for path in self.obsolete:
            (root / path).unlink(missing_ok=True)


def is_generated_file(path: str, text: str) -> bool:
    """Return whether `deploy generate` owns the file at `path`, rather than the user."""
    if has_header(text):
        return True
    return "/common/" in path and is_format_1_file(text) and text != read_common_files().get(path)


def generate_files(
    specs: Iterable[FileSpec], on_disk: Mapping[str, str], *, include_common: bool, render_all: bool = False
) -> GeneratedFiles:
    """Return the files that `specs` describe, compared with `on_disk`, which has the text of all SQL files.

    A file whose header has the digest of its current inputs is not rendered again, unless `render_all`.
    """
    files = GeneratedFiles()
    for spec, input_digest in _compute_input_digests(specs):
        files.origins[spec.path] = spec.origin
        stored = on_disk.get(spec.path)
        if stored is not None and not is_generated_file(spec.path, stored):
            continue
        parsed = parse_header(stored or "")
        if (
            stored
            and parsed
            and parsed.input_digest == input_digest
            and not parsed.is_edited
            and not render_all
        ):
            files.texts[spec.path] = stored
        else:
            from deployer.codegen.render import render_template

            files.texts[spec.path] = add_header(
                render_template(spec.template, spec.context), spec.inputs, input_digest
            )
    for path, body in read_common_files().items() if include_common else ():
        if path not in on_disk or is_generated_file(path, on_disk[path]):
            files.texts[path] = add_common_header(body)
    _compare_with_disk(files, on_disk)
    return files


def add_common_header(body: str) -> str:
    return add_header(body, ("the installed version of Data Ocean",), compute_digest(body))


def _compare_with_disk(files: GeneratedFiles, on_disk: Mapping[str, str]) -> None:
    for path, text in files.texts.items():
        if on_disk.get(path) != text:
            stored, current = parse_header(on_disk.get(path, "")), parse_header(text)
            if not (stored and current and stored.body == current.body):
                files.stale.append(path)
    files.obsolete = [
        path for path, text in on_disk.items() if path not in files.texts and is_generated_file(path, text)
    ]
    for path in (*files.stale, *files.obsolete):
        if (stored := parse_header(on_disk.get(path, ""))) and stored.is_edited:
            files.edited.append(path)


def _compute_input_digests(specs: Iterable[FileSpec]) -> Iterator[tuple[FileSpec, str]]:
    context, context_digest = None, ""
    for spec in specs:
        if spec.context is not context:
            context, context_digest = spec.context, compute_digest(repr(spec.context))
        shared = "".join(map(_compute_template_digest, _SHARED_TEMPLATES))
        yield spec, compute_digest(f"{context_digest} {_compute_template_digest(spec.template)} {shared}")


@cache
def _compute_template_digest(template: str) -> str:
    return compute_digest((_TEMPLATES / f"{template}.sql.j2").read_text(encoding="utf-8"))
