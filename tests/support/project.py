"""`ProjectFixture`: a project directory, and the `deploy` and `loaders` commands run on it."""

import csv
import json
import shutil
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from tempfile import mkdtemp

import pytest
from click.testing import CliRunner

import deployer.cli
import loaders.cli
from data_ocean.config.environment import load_environment
from deployer.project import load_project
from tests.support import ROOT
from warehouse import connect

ENVIRONMENTS = """
location = "EU"
bucket = "${project}-files"

[domains]
shop = "acme-shop-${env}"
board = "acme-board-${env}"

[environments.local]

[environments.prod]
engine = "embedded"
"""
# These commands may write to the project directory.
_WRITING_COMMANDS = {"apply", "generate", "new-source"}


class ProjectFixture:
    """The project in `root`, driven through the command line.

    A test that has a `temp_directory` shares `root` with other tests: the first write copies the
    project and changes `root`. Without a `temp_directory`, files are written in place.
    `warehouse` is an open connection to the project's warehouse; `environment_name` is the default `--env`.
    """

    def __init__(self, root, *, warehouse=None, temp_directory=None, environment_name=None):
        self.root = self._initial_root = root
        self.warehouse = warehouse
        self.temp_directory = temp_directory
        self.environment_name = environment_name

    @property
    def home(self):
        return self.warehouse.environment.home

    @property
    def bucket(self):
        """The first domain's bucket."""
        return self.warehouse.get_bucket(next(iter(self.warehouse.environment.projects)))

    def run_deploy(self, *arguments, exit_code=0, **options):
        """Run `deploy`, assert `exit_code` unless it is None, and return Click's result."""
        if _WRITING_COMMANDS.intersection(arguments):
            self.make_private_copy()
        return self._invoke_command(deployer.cli.main, arguments, exit_code, options)

    def run_loaders(self, *arguments, exit_code=0, **options):
        """Run `loaders`, assert `exit_code` unless it is None, and return Click's result."""
        return self._invoke_command(loaders.cli.main, arguments, exit_code, options)

    def run_deploy_json(self, *arguments, exit_code=0):
        """Run `deploy` with `--format json` and return the parsed output."""
        return json.loads(self.run_deploy(*arguments, "--format", "json", exit_code=exit_code).stdout)

    def apply_changes(self):
        """Run `deploy apply`, assert that the next plan is empty, and return the result of the apply."""
        result = self.run_deploy("apply")
        self.run_deploy("plan", "--exit-code")
        return result

    def land_file(self, feed, content, *options, name="export.csv", exit_code=0):
        """Write `content` to the input file `name` and pass it to `loaders file`."""
        return self.run_loaders("file", feed, self.write_input(name, content), *options, exit_code=exit_code)

    def query_rows(self, sql, domain=None):
        """Return the rows of `sql` as tuples of Python values."""
        return self.warehouse.query(sql, domain=domain).rows

    def query_column(self, sql):
        """Return the values of a single-column query."""
        return [value for (value,) in self.query_rows(sql)]

    def query_records(self, sql):
        """Return the rows of `sql` as the JSON objects that `deploy sql` prints."""
        return self.run_deploy_json("sql", sql)

    def read_catalog(self):
        """Return the deployed relations and routines of the first domain, by unqualified name."""
        with connect("local", self.root) as warehouse:
            catalog = warehouse.read_catalog(warehouse.environment.get_project(None))
        return {name.name: definition for name, definition in (catalog.relations | catalog.routines).items()}

    def load_definitions(self):
        """Parse the project's files into a `Project`."""
        return load_project(load_environment(self.environment_name or "local", self.root))

    def list_bucket_files(self):
        return sorted(path for path in self.bucket.directory.rglob("*") if path.is_file())

    def read_normalized_rows(self):
        """Return the data rows of the only normalized CSV file in the bucket, without the batch id."""
        [file] = [path for path in self.list_bucket_files() if path.parent.name != "Archive"]
        return [row[1:] for row in csv.reader(StringIO(file.read_bytes().decode(), newline=""))][1:]

    def write_input(self, name, content):
        """Write a file in `temp_directory`, outside the project, and return its path."""
        return _write_content(self.temp_directory / name, content)

    def write_file(self, file, content):
        """Write a file of the project and return its path."""
        self.make_private_copy()
        return _write_content(self.root / file, content)

    def edit_file(self, pattern, old, new):
        """Replace the first occurrence of `old` in the only project file that matches the glob `pattern`."""
        self.make_private_copy()
        [path] = self.root.glob(pattern)
        text = path.read_text(encoding="utf-8")
        assert old in text
        path.write_text(text.replace(old, new, 1), encoding="utf-8")

    def write_object(self, kind, qualified_name, definition):
        """Write the CREATE statement of `domain.dataset.name`. `definition` follows the name."""
        domain, dataset, name = qualified_name.split(".")
        sql = f"CREATE {kind.upper()} `${{{domain}}}.{dataset}.{name}`{definition}"
        return self.write_file(f"sql/{kind.lower().split()[-1]}s/{domain}/{dataset}/{name}.sql", sql)

    def write_table(self, name, definition):
        return self.write_object("TABLE", f"shop.DM.{name}", f" {definition};\n")

    def write_view(self, name, query):
        return self.write_object("VIEW", f"shop.DM.{name}", f" AS\n{query};\n")

    def write_routine(self, kind, name, definition):
        return self.write_object(kind, f"shop.DM.{name}", f"{definition};\n")

    def write_procedure(self, name, body, signature="()"):
        return self.write_routine("PROCEDURE", name, f"{signature}\nBEGIN\n{body}\nEND")

    def make_private_copy(self):
        """Copy `sql/` and `config/` next to `temp_directory`, if `root` is still shared."""
        if self.temp_directory and self.root == self._initial_root:
            self.root = Path(mkdtemp(prefix="project_", dir=self.temp_directory.parent))
            for directory in ("sql", "config"):
                shutil.copytree(self._initial_root / directory, self.root / directory)

    def discard_edits(self):
        """Go back to the shared project files."""
        self.root = self._initial_root

    def _invoke_command(self, main, arguments, exit_code, options):
        arguments = ["-C", str(self.root), *map(str, arguments)]
        if self.environment_name and "--env" not in arguments:
            arguments += ["--env", self.environment_name]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
        assert exit_code in (None, result.exit_code), result.output
        assert "unexpected" not in result.stderr, result.stderr
        return result


@contextmanager
def clone_project(warehouse, directory, root=ROOT):
    """Yield a fixture for the shared project `root`, with a clone of `warehouse` as its OCEAN_HOME."""
    with pytest.MonkeyPatch.context() as patch, warehouse.clone(directory / "home") as clone:
        patch.setenv("OCEAN_HOME", str(directory / "home"))
        (temp_directory := directory / "files").mkdir(exist_ok=True)
        yield ProjectFixture(root, warehouse=clone, temp_directory=temp_directory)


def _write_content(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
