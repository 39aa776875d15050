"""`deploy init`"""

from pathlib import Path

import click

from data_ocean.config.environment import ENVIRONMENTS_FILE
from data_ocean.errors import OceanError
from deployer.cloud.requirements import render_requirements

_PACKAGE = Path(__file__).resolve().parents[1]
_EMPTY_ENVIRONMENTS = _PACKAGE / "project/empty_environments.toml"


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--empty", is_flag=True, help="Write only the `common` SQL and example environments, without feeds."
)
def command(directory: Path, empty: bool) -> None:
    """Create a project in DIR: sql/, config/ and the SQL test cases.

    It also writes a workflow for GitHub Actions, and a requirements.txt that pins this tool.
    No file is overwritten.

    \b
    Examples:
      deploy init ocean && deploy -C ocean apply
      deploy init --empty my-warehouse
    """
    from deployer.codegen.common import TEMPLATE_PROJECT, read_common_files
    from deployer.codegen.files import add_common_header

    if empty:
        files = {ENVIRONMENTS_FILE: _EMPTY_ENVIRONMENTS.read_bytes()}
    else:
        files = _read_files(TEMPLATE_PROJECT, "sql/**/*", "config/**/*", "tests/cases/**/*")
    files |= {path: add_common_header(body).encode() for path, body in read_common_files().items()}
    optional_files = {
        ".gitignore": b".ocean/\n",
        "requirements.txt": render_requirements().encode(),
        ".github/workflows/data-ocean.yml": (_PACKAGE / "cloud/github_workflow.yml").read_bytes(),
    }
    files |= {name: content for name, content in optional_files.items() if not (directory / name).exists()}
    existing = [name for name in files if (directory / name).exists()]
    if changed := [name for name in existing if (directory / name).read_bytes() != files[name]]:
        raise OceanError(
            f"{directory / changed[0]} exists and differs, so nothing was written. Choose a new directory."
        )
    for name in files.keys() - existing:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(files[name])
    (directory / "config/feeds").mkdir(exist_ok=True)
    next_step = "run `deploy new-source FEED --domain DOMAIN --from FILE`" if empty else "run `deploy apply`"
    click.echo(f"Wrote {len(files) - len(existing)} files to {directory}. In that directory, {next_step}.")


def _read_files(root: Path, *patterns: str) -> dict[str, bytes]:
    paths = (path for pattern in patterns for path in sorted(root.glob(pattern)) if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
