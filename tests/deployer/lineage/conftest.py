import pytest


@pytest.fixture
def project(project):
    """The shop project with the tables a, b, c and target, each with the columns x and y."""
    for name in ("a", "b", "c", "target"):
        project.write_table(name, "(x INT64, y INT64)")
    return project
