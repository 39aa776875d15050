"""The project as the editor sees it: the files on disk, overridden by unsaved buffers."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from data_ocean.config.environment import ENVIRONMENTS_FILE, load_environment
from data_ocean.errors import Diagnostic, Location, OceanError
from deployer.check.analysis_cache import CachingAnalyzer
from deployer.check.checker import CheckResult, ProjectChecker, create_analyzer
from deployer.check.statements import CheckedStatement
from deployer.project import Project, ProjectObject, read_project
from deployer.project.loader import replace_file, sort_topologically
from deployer.project.model import collect_dependencies


class FileAnalysis(NamedTuple):
    """The object that a file defines, and what the check has found out about its statements."""

    owner: ProjectObject
    statements: list[CheckedStatement]
    checker: ProjectChecker


class Workspace:
    """Every `file` argument is a path relative to `root`, with forward slashes."""

    def __init__(self, root: Path, environment_name: str, log_progress: Callable[[str], None]) -> None:
        self.root, self._environment_name, self._log_progress = root, environment_name, log_progress
        self.project: Project | None = None  # None until config/environments.toml is valid.
        self._analyzer: CachingAnalyzer | None = None
        self._analyses: dict[str, FileAnalysis] = {}
        self._checked_texts: dict[str, str] = {}

    def reload_project(self) -> CheckResult:
        """Read and check all files on disk. This discards the buffers that `check_file` has received."""
        try:
            self.project = project = read_project(load_environment(self._environment_name, self.root))
        except OceanError as error:
            self.project, default_location = None, Location(ENVIRONMENTS_FILE)
            errors = [item._replace(location=item.location or default_location) for item in error.diagnostics]
            return CheckResult(errors, [])
        self._analyzer = self._analyzer or create_analyzer(project, self._log_progress)
        return ProjectChecker(project, self._analyzer, project.objects).check_all()

    def is_checked_incrementally(self, file: str) -> bool:
        """Return whether `file` defines one object. The other files are checked only by `reload_project`."""
        is_object_file = file.startswith("sql/") and not file.startswith("sql/schemas/")
        return self.project is not None and is_object_file and file.lower().endswith(".sql")

    def check_file(self, file: str, text: str) -> CheckResult:
        """Replace the content of `file` with `text`, and check it against the rest of the project."""
        assert self.project and self._analyzer
        self._checked_texts[file] = text
        objects, load_errors = replace_file(self.project, file, text)
        if not objects:
            return CheckResult(load_errors, [])
        owner = objects[0]  # A `common` file defines the same object in several projects.
        dependencies, cycle_errors = sort_topologically(collect_dependencies([owner]))
        checker = ProjectChecker(self.project, self._analyzer, dependencies)
        (errors, unchecked), statements = checker.check_object(owner)
        if statements or not errors or file not in self._analyses:
            self._analyses[file] = FileAnalysis(owner, statements, checker)
        location = Location(file, 1, 1)
        cycle_errors = [
            error if error.file == file else Diagnostic(error.message, location, error.hint)
            for error in cycle_errors
        ]
        return CheckResult([*load_errors, *cycle_errors, *errors], unchecked)

    def analyze_file(self, file: str, text: str) -> FileAnalysis | None:
        """Return the analysis of `text` or, if that does not parse, of the last content that did."""
        if not self.is_checked_incrementally(file):
            return None
        self.check_file(file, text)
        return self._analyses.get(file)

    def analyze_incomplete_file(self, file: str, text: str, cursor: int) -> FileAnalysis | None:
        """Analyze `text` with an identifier inserted at `cursor`, so that `SELECT t. FROM` parses."""
        analysis = self.analyze_file(file, f"{text[:cursor]}_{text[cursor:]}")
        assert self.project
        self._checked_texts[file] = text
        replace_file(self.project, file, text)
        return analysis

    def close_file(self, file: str, saved_text: str) -> bool:
        """Forget the buffer of `file`. Return whether it had unsaved edits, which a reload must discard."""
        self._analyses.pop(file, None)
        return self._checked_texts.pop(file, saved_text) != saved_text
