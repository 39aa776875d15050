"""The `common` SQL that ships with Data Ocean, and that `deploy generate` copies into each project."""

from functools import cache
from pathlib import Path

from deployer.codegen.header import compute_digest

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel has the example project inside the package; in a checkout it is the repository root.
TEMPLATE_PROJECT = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent


@cache
def read_common_files() -> dict[str, str]:
    """Return the text of each hand-written `common` file by its path in a project."""
    paths = sorted(TEMPLATE_PROJECT.glob("sql/*/common/*/*.sql"))
    return {
        path.relative_to(TEMPLATE_PROJECT).as_posix(): path.read_text(encoding="utf-8")
        for path in paths
        if path.stem != "V_pipeline_steps"  # Generated from the project's own config.
    }


def is_format_1_file(text: str) -> bool:
    """Return whether `text` is a `common` file as `deploy init` 0.1.0 wrote it, without a header."""
    return compute_digest(text) in _read_format_1_digests()


@cache
def _read_format_1_digests() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("format_1_digests.txt").read_text(encoding="utf-8").split())
