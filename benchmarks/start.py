"""Times `--help`, against a Python process that only imports click."""

import sys

from benchmarks.harness import BIN_DIRECTORY, measure_candidates, print_timings, time_command


def main() -> None:
    candidates = {
        "Python and click": lambda _: time_command(sys.executable, "-c", "import click"),
        "deploy --help": lambda _: time_command(BIN_DIRECTORY / "deploy", "--help"),
        "loaders --help": lambda _: time_command(BIN_DIRECTORY / "loaders", "--help"),
    }
    print_timings("Starting", measure_candidates(candidates, rounds=9))
