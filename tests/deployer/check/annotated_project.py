"""A project whose files are annotated with a § at each position where `deploy check` must report."""

import re
from typing import NamedTuple

from data_ocean.googlesql.tokens import get_line_and_column
from tests.support.project import ENVIRONMENTS, ProjectFixture

MARKER = "§"
_OUTPUT_LINE = re.compile(r"^(\S+):(\d+):(\d+): (.*)$", re.MULTILINE)


class ReportedDiagnostic(NamedTuple):
    position: tuple[int, int]  # Line and column.
    text: str


class AnnotatedProject(ProjectFixture):
    """Starts with one object of each kind. `markers` has the marker positions of each file."""

    def __init__(self, root, is_strict=False):
        super().__init__(root)
        self.markers, self.is_strict = {}, is_strict
        self.write_file("config/environments.toml", f"{ENVIRONMENTS}\n[lint]\nprefixes = true\n")
        self.write_table(
            "orders", "(id INT64 NOT NULL, amount NUMERIC, note STRING, day DATE, tags ARRAY<STRING>)"
        )
        self.write_view("V_orders", "SELECT id, amount AS total FROM `${shop}.DM.orders`")
        self.write_routine("FUNCTION", "twice", "(p_n INT64) AS (p_n * 2)")
        self.write_routine(
            "TABLE FUNCTION", "since", "(p_day DATE) AS SELECT id FROM DM.orders WHERE day >= p_day"
        )
        self.write_routine("PROCEDURE", "tally", "(p_day DATE, OUT p_rows INT64) BEGIN SET p_rows = 1; END")

    def write_file(self, file, content):
        """Record the positions of the markers in `content`, and write it without them."""
        fragments = content.split(MARKER)
        prefixes = ("".join(fragments[:count]) for count in range(1, len(fragments)))
        self.markers[file] = [get_line_and_column(prefix, len(prefix)) for prefix in prefixes]
        return super().write_file(file, "".join(fragments))

    def write_procedure(self, name, body, signature="(p_day DATE)"):
        return super().write_procedure(name, body, signature)

    def run_check(self, exit_code=1):
        """Return the errors and the unchecked statements, each as lists of `ReportedDiagnostic` by file."""
        errors, unchecked = {}, {}
        options = ["--unchecked", *["--strict"] * self.is_strict]
        output = self.run_deploy("check", *options, exit_code=exit_code).stdout
        for file, line, column, text in _OUTPUT_LINE.findall(output):
            by_file = unchecked if text.startswith("unchecked: ") else errors
            by_file.setdefault(file, []).append(ReportedDiagnostic((int(line), int(column)), text))
        return errors, unchecked

    def assert_errors_at_markers(self):
        """Assert that there is an error at each marker and nowhere else, and return the errors' text."""
        errors, _ = self.run_check(exit_code=int(any(self.markers.values())))
        positions = {file: [error.position for error in file_errors] for file, file_errors in errors.items()}
        assert positions == {file: markers for file, markers in self.markers.items() if markers}, errors
        return "\n".join(error.text for file_errors in errors.values() for error in file_errors)
