"""Finds the module of a source, built-in or custom.

A source's module yields extracts, and `loaders.landing` stores them. It may define these hooks:
  extract_file(target, name, content) -> Extract reads a local file that has the source's layout;
  after_run(landing) runs after the pipelines of `--run`.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from data_ocean.config.environment import Environment

ENTRY_POINT_GROUP = "data_ocean.sources"


def list_custom_sources(environment: Environment) -> dict[str, str]:
    """Return the module name of each custom source. The `module` setting overrides an entry point."""
    from importlib.metadata import entry_points

    modules = {entry_point.name: entry_point.module for entry_point in entry_points(group=ENTRY_POINT_GROUP)}
    for name, settings in environment.sources.values.items():
        if isinstance(settings, dict) and "module" in settings:
            modules[name] = environment.sources.get_section(name).require("module", str)
    return modules


def import_custom_source(environment: Environment, source: str) -> ModuleType | None:
    """Import a custom source, or return None if there is none named `source`.

    The project's directory is appended to the module search path. Raises ConfigError if the import fails.
    """
    if not (module_name := list_custom_sources(environment).get(source)):
        return None
    if (root := str(environment.root.resolve())) not in sys.path:
        sys.path.append(root)
    try:
        return import_module(module_name)
    except (ImportError, SyntaxError) as error:
        hint = 'Name an installed module, or a file of the project: "sources.acme" for sources/acme.py.'
        settings = environment.sources.get_section(source)
        raise settings.build_error("module", f"{module_name!r} cannot be imported: {error}.", hint) from None


def find_source_hook(environment: Environment, source: str, name: str) -> Callable[..., Any] | None:
    """Return the function `name` of a built-in or custom source, or None if it has none."""
    built_in_name = f"loaders.sources.{source}"
    is_built_in = find_spec(built_in_name) is not None
    module = import_module(built_in_name) if is_built_in else import_custom_source(environment, source)
    return getattr(module, name, None)
