"""The options that `deploy plan` and `deploy apply` share."""

from collections.abc import Callable
from typing import NamedTuple

import click


class PlanOptions(NamedTuple):
    select: tuple[str, ...] = ()  # Empty selects the whole project.
    prune: bool = False
    allow_extra_columns: bool = False
    # Ignores sql/schemas/ but for its dataset names, and creates external tables as ordinary ones.
    is_for_tests: bool = False


class PlanCommand(click.Command):
    """Lets `--select` take several names, for which click has no option type."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        expanded: list[str] = []
        for argument in args:
            if expanded[-2:-1] == ["--select"] and not argument.startswith("-"):
                expanded.append("--select")
            expanded.append(argument)
        return super().parse_args(ctx, expanded)


def add_plan_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add a command-line option for each field of `PlanOptions` that users set."""
    select = click.option(
        "--select",
        metavar="NAME...",
        multiple=True,
        help="Only these objects, feeds, pipelines or domains, and their dependencies.",
    )
    prune = click.option(
        "--prune",
        is_flag=True,
        help="Drop views, routines and schedules that have no file, and obsolete staging and lock tables.",
    )
    allow_extra_columns = click.option(
        "--allow-extra-columns", is_flag=True, help="Keep a live column that is not in its table's file."
    )
    return select(prune(allow_extra_columns(function)))
