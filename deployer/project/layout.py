"""The directory layout of `sql/`: which path holds which object."""

from data_ocean.catalog import Definition, Routine, View
from data_ocean.config.environment import Environment

COMMON = "common"  # The pseudo-domain that is deployed to every project with feeds or pipelines.
DECLARATIONS = "declarations"  # Tables that the project reads and does not own.
SCHEMAS = "schemas"  # Dataset options, grants and row access policies.
DIRECTORY_BY_KIND = {
    "table": "tables",
    "view": "views",
    "procedure": "procedures",
    "function": "functions",
    "table function": "functions",
}


def get_object_kind(definition: Definition) -> str:
    """Return the key of DIRECTORY_BY_KIND that describes `definition`."""
    if isinstance(definition, Routine):
        return definition.kind.lower()
    return "view" if isinstance(definition, View) else "table"


def get_declared_project(directory: str, environment: Environment) -> str:
    """Return the project id of a directory under sql/declarations/: a domain or a project id."""
    return environment.projects.get(directory) or directory.replace("${env}", environment.name)


def get_object_path(definition: Definition, domain: str) -> str:
    """Return the path of the file for `definition`, relative to the project root."""
    directory = DIRECTORY_BY_KIND[get_object_kind(definition)]
    return f"sql/{directory}/{domain}/{definition.name.dataset}/{definition.name.name}.sql"
