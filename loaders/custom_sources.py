"""Adds a `loaders` subcommand for each of a project's own sources."""

from copy import copy
from pathlib import Path

import click

from data_ocean.cli.group import LazyGroup, add_common_options
from data_ocean.errors import ConfigError, Diagnostic


class LoaderGroup(LazyGroup):
    """Looks up a subcommand that is not built in among the project's custom sources."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        is_candidate = name not in self.summaries and name.isidentifier() and not ctx.resilient_parsing
        if is_candidate and (command := _build_custom_command(ctx, name, args[1:])):
            return name, command, args[1:]
        return super().resolve_command(ctx, args)


def _build_custom_command(context: click.Context, source: str, arguments: list[str]) -> click.Command | None:
    """Return the `command` of the source's module, or else a command that lands its `extracts`."""
    from data_ocean.cli.context import get_current_environment
    from data_ocean.config.environment import ENVIRONMENTS_FILE
    from loaders.command import loader
    from loaders.landing import Landing
    from loaders.source_modules import import_custom_source

    # -C and --env select the project's sources, and may follow the subcommand.
    option_parser = add_common_options(click.Command(source, add_help_option=False))
    option_parser.make_context(
        source, list(arguments), context, ignore_unknown_options=True, allow_extra_args=True
    )
    if not Path(context.meta.get("root", "."), ENVIRONMENTS_FILE).is_file():
        return None
    if not (module := import_custom_source(get_current_environment(context), source)):
        return None
    if isinstance(command := getattr(module, "command", None), click.Command):
        return add_common_options(copy(command))
    if not callable(extracts := getattr(module, "extracts", None)):
        message = (
            f"The module {module.__name__} of the source {source} defines neither `extracts` nor `command`."
        )
        raise ConfigError(Diagnostic(message, hint="Add a function `extracts(target)` that yields Extracts."))

    @click.command(source, help=module.__doc__ or f"Land the new extracts of {source}.")
    @loader(source)
    def land_extracts(landing: Landing) -> None:
        landing.load(extracts)

    return add_common_options(land_extracts)
