"""Import rules: the package layers, the declared dependencies, and what `--help` may load."""

import ast
import re
import subprocess
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions

import pytest

from tests.support import ROOT

RUNTIME_PACKAGES = ["data_ocean", "warehouse", "loaders", "deployer"]  # From the lowest layer to the highest.
PACKAGES = {*RUNTIME_PACKAGES, "sandbox", "benchmarks", "tests"}


@cache
def collect_imports(package):
    """Return the top-level modules that `package` imports anywhere, including inside functions."""
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                imported.add(node.module.partition(".")[0])
    return imported


@pytest.mark.parametrize("package", RUNTIME_PACKAGES)
def test_package_imports_only_lower_layers(package):
    assert collect_imports(package) & PACKAGES <= set(RUNTIME_PACKAGES[: RUNTIME_PACKAGES.index(package) + 1])


def test_declared_dependencies_match_imported_libraries():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    runtime_extras = extras.keys() - {"sandbox", "dev"}
    required = [*project["dependencies"], *(item for name in runtime_extras for item in extras[name])]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in required}
    modules = set().union(*map(collect_imports, RUNTIME_PACKAGES)) - PACKAGES - sys.stdlib_module_names
    distributions = packages_distributions()
    providers = {
        module: {name.lower().replace("_", "-") for name in distributions[module.lstrip("_")]}
        for module in modules
    }
    assert [module for module in modules if not providers[module] & declared] == []
    assert declared.difference(*providers.values()) == {"numpy", "plotly", "tzdata", "xstatic-dagre"}


@pytest.mark.parametrize("package", ["deployer", "loaders"])
def test_help_imports_no_slow_module(package):
    code = f"""if True:
        import sys
        from {package}.cli import main
        for command in [[], *([name] for name in main.summaries)]:
            main([*command, "--help"], standalone_mode=False)
        print(*sys.modules)
    """
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    slow_modules = {"_duckdb", "sqlglot", "rich", "google", "paramiko", "requests", "jinja2", "yaml"}
    assert slow_modules & set(output.splitlines()[-1].split()) == set()
