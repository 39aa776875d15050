import pytest

from tests.support.project import ENVIRONMENTS, ProjectFixture


@pytest.fixture
def project(tmp_path):
    """A project with the domains `shop` and `board`, and no objects."""
    project = ProjectFixture(tmp_path / "shop")
    project.write_file("config/environments.toml", ENVIRONMENTS)
    return project
