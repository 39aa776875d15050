"""The project model: every object that `sql/` and `config/` define, with its SQL and dependencies."""

from deployer.project.layout import COMMON, get_object_kind, get_object_path
from deployer.project.loader import load_project, read_project
from deployer.project.model import Project, ProjectObject

__all__ = [
    "COMMON",
    "Project",
    "ProjectObject",
    "get_object_kind",
    "get_object_path",
    "load_project",
    "read_project",
]
