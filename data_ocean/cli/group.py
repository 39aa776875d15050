"""Shared by `deploy` and `loaders`: lazy subcommands, common options and error reporting."""

from __future__ import annotations

import atexit
import gc
import importlib
from collections.abc import Callable, Mapping
from functools import update_wrapper
from typing import TYPE_CHECKING, Any

import click

from data_ocean.cli.context import get_current_environment
from data_ocean.cli.terminal import escape_control_characters
from data_ocean.errors import Diagnostic, OceanError, format_suggestion

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def _store_in_context(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[str(option.name)] = value


def _enable_debug(context: click.Context, option: click.Parameter, is_enabled: bool) -> None:
    if is_enabled and not context.meta.get("debug"):
        from data_ocean.cli.debug_log import enable_debug_log

        context.meta["debug"] = True
        context.find_root().with_resource(enable_debug_log())


def _build_common_options() -> list[click.Parameter]:
    """Return the options that are accepted both before and after the subcommand name."""
    shared: dict[str, Any] = {"expose_value": False, "callback": _store_in_context}
    return [
        click.Option(["--env"], metavar="ENV", help="The environment.  [default: local]", **shared),
        click.Option(
            ["-C", "root"],
            type=click.Path(exists=True, file_okay=False),
            metavar="DIR",
            help="The directory that contains sql/ and config/.  [default: .]",
            **shared,
        ),
        click.Option(
            ["--debug"],
            is_flag=True,
            help="Log SQL, job ids and retries on stderr, and show a traceback on failure.",
            expose_value=False,
            callback=_enable_debug,
        ),
    ]


def _build_version_option() -> click.Parameter:
    return click.version_option(package_name="data-ocean")(click.Command("")).params[0]


class _CompletableString(click.types.StringParamType):
    """A string parameter whose shell completions come from the project."""

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        from data_ocean.cli.completion import list_completions

        try:
            names = list_completions(param.metavar or str(param.name).upper(), ctx)
        except OceanError:  # Completion must stay silent; running the command reports the error.
            return []
        return [CompletionItem(name) for name in names if name.startswith(incomplete)]


def _enable_completion(parameters: list[click.Parameter]) -> list[click.Parameter]:
    for parameter in parameters:
        if parameter.type is click.STRING:
            parameter.type = _CompletableString()
    return parameters


def add_common_options(command: click.Command) -> click.Command:
    """Add --env, -C, --debug and name completion to `command`, and return it."""
    command.params = _enable_completion([*command.params, *_build_common_options()])
    return command


class LazyGroup(click.Group):
    """Imports `<package>.<name>.command` only when that subcommand runs, to keep start-up fast."""

    def __init__(self, name: str, package: str, summaries: Mapping[str, str], help: str) -> None:
        settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
        epilog = (
            f"`{name} COMMAND --help` has examples. To complete names with Tab, put this in ~/.bashrc "
            "(or, with zsh_source, in ~/.zshrc):\n\n\b\n"
            f'  eval "$(_{name.upper()}_COMPLETE=bash_source {name})"'
        )
        options = _enable_completion([*_build_common_options(), _build_version_option()])
        super().__init__(name, params=options, help=help, epilog=epilog, context_settings=settings)
        self.package, self.summaries = package, summaries

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.summaries and cmd_name not in self.commands:
            command = importlib.import_module(f"{self.package}.{cmd_name.replace('-', '_')}").command
            add_common_options(command)
            command.short_help = self.summaries[cmd_name]
            self.commands[cmd_name] = command
        return self.commands.get(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.summaries and not args[0].startswith("-") and not ctx.resilient_parsing:
            hint = format_suggestion(args[0], self.summaries)
            ctx.fail(Diagnostic(f"No such command {args[0]!r}.", hint=hint).text)
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """Complete subcommands from `summaries`; the base method would import each of them."""
        from click.shell_completion import CompletionItem

        names = (name for name in self.summaries if name.startswith(incomplete))
        commands = [CompletionItem(name, help=self.summaries[name]) for name in names]
        return [*commands, *click.Command.shell_complete(self, ctx, incomplete)]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self.summaries.items()))

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(50_000)  # With the default, cyclic GC takes a tenth of the run time.
        atexit.register(gc.freeze)  # Skips the final collection, which takes another tenth.
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            if ctx.meta.get("debug"):
                raise
            message = escape_control_characters(str(error), lines=True)
            if not isinstance(error, OceanError | OSError):
                message = f"unexpected {type(error).__name__}: {message}. Add --debug for the traceback."
            click.echo(f"Error: {message}", err=True)
            ctx.exit(error.exit_code if isinstance(error, OceanError) else 1)


def pass_environment(function: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command so that its first argument is the environment selected by --env and -C."""

    def call_with_environment(**options: Any) -> None:
        function(get_current_environment(click.get_current_context()), **options)

    return update_wrapper(call_with_environment, function)


def print_warning(message: str) -> None:
    click.secho(f"Warning: {escape_control_characters(message, lines=True)}", err=True, fg="yellow")
