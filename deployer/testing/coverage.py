"""Statement and branch coverage of procedures, by file and line."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from data_ocean.catalog import Routine
from data_ocean.googlesql import script
from data_ocean.googlesql.parser import parse_script
from deployer.project import Project, ProjectObject
from deployer.testing.results import Recording
from warehouse.tracing import Position


@dataclass
class StatementCoverage:
    line: int
    count: int
    branch_counts: list[int]  # For an IF or CASE: each branch, then the ELSE, even an implicit one.


@dataclass
class FileCoverage:
    file: str
    statements: list[StatementCoverage]  # In source order. BEGIN ... END is not a statement.

    @property
    def statement_counts(self) -> list[int]:
        return [statement.count for statement in self.statements]

    @property
    def branch_counts(self) -> list[int]:
        return [count for statement in self.statements for count in statement.branch_counts]

    def list_missed(self) -> list[str]:
        """Return `LINE` for a statement that never ran, and `LINE:N` or `LINE:else` for a missed branch."""
        missed = []
        for statement in self.statements:
            if not statement.count:
                missed.append(str(statement.line))
                continue
            for number, count in enumerate(statement.branch_counts, 1):
                if not count:
                    missed.append(
                        f"{statement.line}:{'else' if number == len(statement.branch_counts) else number}"
                    )
        return list(dict.fromkeys(missed))


def compute_coverage(project: Project, recordings: Iterable[Recording]) -> list[FileCoverage]:
    """Return the coverage of each procedure's file. The copies of a `common` procedure are added up."""
    statement_counts: Counter[Position] = Counter()
    branch_counts: Counter[tuple[Position, int]] = Counter()
    for recording in recordings:
        statement_counts.update(recording.statement_counts)
        branch_counts.update(recording.branch_counts)
    files: dict[str, FileCoverage] = {}
    for procedure in (routine for routine in project.routines.values() if routine.kind == "procedure"):
        statements = files.setdefault(procedure.file, FileCoverage(procedure.file, [])).statements
        for index, (position, line, branch_count) in enumerate(_iter_statement_positions(procedure)):
            if index == len(statements):
                statements.append(StatementCoverage(line, 0, [0] * branch_count))
            statements[index].count += statement_counts[position]
            for branch in range(branch_count):
                statements[index].branch_counts[branch] += branch_counts[position, branch]
    return [files[file] for file in sorted(files) if files[file].statements]


def _iter_statement_positions(procedure: ProjectObject) -> Iterator[tuple[Position, int, int]]:
    """Yield each statement's position in the body, its line in the file, and its number of branches."""
    definition, body = procedure.definition, procedure.create.body
    assert isinstance(definition, Routine)
    if body is None or definition.language != "SQL":
        return
    argument_names = [argument.name for argument in definition.arguments]
    for statement in script.iter_statements(parse_script(body.text, variables=argument_names)):
        if not isinstance(statement, script.Block):
            source = statement.source
            branch_count = len(statement.branches) + 1 if isinstance(statement, script.If) else 0
            position = Position(str(procedure.name), source.line, source.column)
            yield position, body.line + source.line - 1, branch_count


def format_coverage_table(files: list[FileCoverage]) -> str:
    """Return one line for each file, and a total."""
    total = FileCoverage("Total", [statement for file in files for statement in file.statements])
    rows = [("File", "Statements", "Branches", "Missed")]
    for file in (*files, total):
        missed = (
            "" if file is total else ", ".join(file.list_missed()) if any(file.statement_counts) else "all"
        )
        rows.append(
            (file.file, _format_ratio(file.statement_counts), _format_ratio(file.branch_counts), missed)
        )
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{row[0]:<{width}}  {row[1]:>14}  {row[2]:>14}  {row[3]}".rstrip() for row in rows)


def _format_ratio(counts: list[int]) -> str:
    hit_count = sum(map(bool, counts))
    return f"{hit_count}/{len(counts)} {100 * hit_count // len(counts):>3}%" if counts else "-"


def format_lcov(files: list[FileCoverage]) -> str:
    """Return an LCOV tracefile. A line has the count of its least executed statement."""
    lines = []
    for file in files:
        lines += ["TN:", f"SF:{file.file}"]
        line_counts: dict[int, int] = {}
        for block, statement in enumerate(file.statements):
            line_counts[statement.line] = min(
                line_counts.get(statement.line, statement.count), statement.count
            )
            for branch, count in enumerate(statement.branch_counts):
                lines.append(f"BRDA:{statement.line},{block},{branch},{count if statement.count else '-'}")
        lines += [f"BRF:{len(file.branch_counts)}", f"BRH:{sum(map(bool, file.branch_counts))}"]
        lines += [f"DA:{line},{count}" for line, count in line_counts.items()]
        lines += [f"LF:{len(line_counts)}", f"LH:{sum(map(bool, line_counts.values()))}", "end_of_record"]
    return "".join(f"{line}\n" for line in lines)
