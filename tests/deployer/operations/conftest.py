import pytest


@pytest.fixture
def project(deployed_repository):
    return deployed_repository
