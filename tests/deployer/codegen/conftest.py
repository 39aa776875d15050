import pytest

from deployer.codegen.validation import META_COLUMNS

ODS_COLUMNS = ", ".join(f"{name} {type_name}" for name, type_name in META_COLUMNS.items())


@pytest.fixture
def write_feed(project):
    """Return a function that writes the feed `items`, and the plan PL with the TOML `jobs`."""

    def write(columns="id STRING, name STRING", settings='key = ["id"]\nsnapshot = true', jobs=""):
        feed = f'domain = "shop"\nsource = "file"\ntable = "items"\nplan = "PL"\n{settings}\n'
        project.write_file("config/feeds/items.toml", feed)
        project.write_object("TABLE", "shop.ODS.items", f" ({columns}, {ODS_COLUMNS})")
        project.write_file("config/schedules.toml", f'[plans.PL]\ndomain = "shop"\n{jobs}')

    return write


@pytest.fixture
def load_file(project, tmp_path):
    """Return a function that lands a file of `items` and runs PL."""

    def load(text, exit_code=0):
        (file := tmp_path / "items.csv").write_text(text)
        return project.run_loaders("file", "items", file, "--run", exit_code=exit_code)

    return load
