"""`deploy lsp`."""

from importlib.util import find_spec
from pathlib import Path

import click

from data_ocean.errors import Diagnostic, OceanError


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="Ignored. Some editors always pass it.")
@click.pass_context
def command(context: click.Context) -> None:
    """Run a language server on standard input and output. An editor starts it.

    It shows the errors of `deploy check` as you type, and provides hover, go to definition, find references,
    completion and formatting. The project is the editor's workspace, unless -C names another directory.

    \b
    Examples:
      deploy lsp
      deploy lsp --env dev
    """
    if not find_spec("pygls"):
        raise OceanError(Diagnostic("`deploy lsp` needs pygls.", hint="Install the extra: data-ocean[lsp]."))
    from deployer.lsp.server import run_server

    root = context.meta.get("root")
    run_server(Path(root) if root else None, context.meta.get("env", "local"))
