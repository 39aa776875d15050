import pytest

from tests.deployer.check.annotated_project import AnnotatedProject


@pytest.fixture(params=["default", "strict"])
def project(tmp_path, request):
    """Runs each test once with each analyzer."""
    return AnnotatedProject(tmp_path / "shop", is_strict=request.param == "strict")
