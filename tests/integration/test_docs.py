"""The manual's links and paths resolve, and the README's example and the tutorial run as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```")
REPOSITORY_PATH = re.compile(
    r"`((?:\.ci|benchmarks|config|data_ocean|deployer|docs|loaders|sandbox|scripts|sql|tests|warehouse)/[\w./-]+)`"
)

OPTIONAL_DIRECTORIES = {"sql/declarations/", "sql/schemas/"}  # A project may have them; this one need not.


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def list_links(page):
    """Return the file and the anchor of each link within the repository."""
    prose = re.sub(r"`[^`\n]*`", "", read_prose(page))
    targets = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose)
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in targets]


def list_anchors(page):
    """Return the anchor that GitHub derives from each heading."""
    headings = re.findall(r"(?m)^#+ (.+)", read_prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def run_shell_block(script, directory):
    """Run `script` in `directory`, and return its output and final working directory.

    It must exit with 0, or with N if it ends in the comment `# exits N`.
    """
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", f"trap pwd EXIT\n{script}"],
        cwd=directory,
        env=os.environ | {"PATH": search_path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    exit_comment = re.search(r"# exits (\d)$", script)
    assert process.returncode == (int(exit_comment[1]) if exit_comment else 0), script + process.stdout
    output, _, final_directory = process.stdout.rstrip("\n").rpartition("\n")
    return output, Path(final_directory)


def matches_output(expected, output):
    """Return whether `output` has the lines of `expected` in order, where `…` matches any text."""
    output_lines = iter(output.splitlines())
    patterns = (".*".join(map(re.escape, line.split("…"))) for line in expected.splitlines())
    return all(any(re.fullmatch(pattern, line) for line in output_lines) for pattern in patterns)


def execute_code_blocks(markdown, directory):
    """Follow `markdown` as a reader does, and return the output of its last `sh` block.

    An `sh` block is run, and a `text` block is its expected output. Any other block is saved
    under the path in its first line.
    """
    output = ""
    for language, code in CODE_BLOCK.findall(markdown):
        if language == "sh":
            output, directory = run_shell_block(code, directory)
        elif language == "text":
            assert matches_output(code, output), f"Expected:\n{code}\nActual:\n{output}"
        else:
            path = directory / re.match(r"(?:--|#) (\S+)\n", code)[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code, encoding="utf-8")
    return output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_repository_paths_resolve(page):
    broken_links = [
        f"{file.name}#{anchor}"
        for file, anchor in list_links(page)
        if not file.exists() or (anchor and anchor not in list_anchors(file))
    ]
    assert broken_links == []
    paths = set(REPOSITORY_PATH.findall(read_prose(page))) - OPTIONAL_DIRECTORIES
    assert {path for path in paths if not (ROOT / path).exists()} == set()


def test_readme_links_to_every_page():
    assert set(PAGES) - {file for file, _ in list_links(README)} == {README}


def test_readme_example_passes_and_detects_a_bug_in_its_procedure(tmp_path):
    introduction = README.read_text(encoding="utf-8").partition("\n## ")[0]
    init_command = re.search(r"`(deploy init --empty (\w+))`", introduction)
    _, directory = run_shell_block(f"{init_command[1]} && cd {init_command[2]}", tmp_path)
    assert "1 passed" in execute_code_blocks(introduction, directory)
    with pytest.raises(AssertionError, match="1 failed"):
        execute_code_blocks(introduction.replace(" AND quantity >= p_count", ""), directory)


def test_tutorial_commands_print_the_documented_output(tmp_path):
    execute_code_blocks((ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), tmp_path)
    assert "PL_SALES" in (tmp_path / "shop/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("expected", "is_match"),
    [("a,1\n…2", True), ("b,2\na,1", False), ("a,", False), ("a.1", False), ("a,1\na,1", False)],
)
def test_expected_output_must_match_whole_lines_in_order(expected, is_match):
    assert matches_output(expected, "header\na,1\nb,2\n") == is_match
