import pytest


@pytest.fixture
def project(cloud_project):
    return cloud_project
