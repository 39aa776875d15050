import pytest

from tests.warehouse.embedded.support import open_engine


@pytest.fixture(scope="session")
def engine_template(tmp_path_factory):
    with open_engine(tmp_path_factory.mktemp("engine")) as template:
        template.query("CREATE SCHEMA d; CREATE SCHEMA q.d; CREATE TABLE d.t (n INT64)")
        template.get_bucket("main").create()
    return template


@pytest.fixture
def engine(engine_template, tmp_path):
    """Projects p (the default) and q, each with a dataset d; an empty table p.d.t; and a bucket b."""
    with engine_template.clone(tmp_path / "home") as copy:
        yield copy
