"""The limits of docs/loading.md, enforced in a process with limited memory and CPU time."""

import gzip
import os
import random
import subprocess
import sys
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import xlsxwriter

HEADER, ROW = b"store_id,sold_on,amount,note\n", b"007,2024-01-31,12.5,plain\n"
LIMITED_MAIN = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
from loaders.cli import main
main()
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")


def build_workbook(cells, **extra_members):
    with xlsxwriter.Workbook(file := BytesIO()) as workbook:
        tab = workbook.add_worksheet()
        tab.write_row("A1", HEADER.decode().split(","))
        for cell, value in cells.items():
            tab.write(cell, value)
    with ZipFile(file, "a", ZIP_DEFLATED) as archive:
        for name, content in extra_members.items():
            archive.writestr(name, content)
    return file.getvalue()


def land_with_resource_limits(project, *paths):
    project.warehouse.close()
    command = [sys.executable, "-c", LIMITED_MAIN, "-C", project.root, "file", "sales", *paths, "--dry-run"]
    variables = os.environ | {"OCEAN_HOME": str(project.warehouse.environment.home)}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)


def test_each_file_over_a_limit_fails_by_name_and_the_next_is_read(project):
    oversized_files = {
        "gzip": (gzip.compress(HEADER) + gzip.compress(b"1\n" * (1 << 22)) * 1000, "over 200 times its size"),
        "cell": (HEADER + b"1,,," + b"x" * (1 << 20) + b"x\n", "line 2 has a cell over the limit"),
        "open quote": (HEADER + b'"' + ROW * 50_000, "line 2 has a cell over the limit"),
        "line": (HEADER + b"x" * (9 << 20), "line 2 is over the limit of 8 MB"),
        "row": (HEADER + (b'"' + b"x" * 999 + b'\n",') * 9000, "starts on line 2 is over the limit of 8 MB"),
        "columns": (HEADER[:-1] + b",x" * 2000, "over 2,000 columns"),
        "titles": (b"title\n" * 101 + HEADER + ROW, "none of its first 100 rows"),
        "xlsx": (build_workbook({}, filler=bytes(40 << 20)), "over 200 times its size"),
        "stray cell": (build_workbook({"XFD5000": 1}), "over 20,000,000 cells"),
        "repeated text": (
            build_workbook(dict.fromkeys((f"A{row}" for row in range(2, 17_000)), "x" * 32_000)),
            "the text in its cells is over the limit of 512 MB",
        ),
    }
    paths = [project.write_input(name, content) for name, (content, _) in oversized_files.items()]
    os.truncate(
        sparse_file := project.write_input("file", HEADER), 5 << 30
    )  # Sparse, so it uses no disk space.

    result = land_with_resource_limits(
        project, *paths, sparse_file, project.write_input("good", HEADER + ROW)
    )

    expected = {name: message for name, (_, message) in oversized_files.items()} | {
        "file": "over the limit of 4 GB"
    }
    errors = dict(line.removeprefix("Error: sales: ").split(": ", 1) for line in result.stderr.splitlines())
    assert {name: errors.get(name) for name in expected if expected[name] not in errors.get(name, "")} == {}
    assert (result.returncode, result.stdout) == (1, "sales: would land good, 1 row.\n")


@pytest.mark.long
@pytest.mark.parametrize("note", [b"%s", b'"two\n%s"'], ids=["plain", "quoted line breaks"])
def test_file_larger_than_the_memory_limit_is_read(project, note):
    generator = random.Random(0)
    rows = b"".join(
        b"1,2024-01-31,1," + note % generator.randbytes(350).hex().encode() + b"\n" for _ in range(1000)
    )
    result = land_with_resource_limits(
        project, project.write_input("large", gzip.compress(HEADER) + gzip.compress(rows) * 1000)
    )
    assert result.stdout == "sales: would land large, 1,000,000 rows.\n", result.stderr
