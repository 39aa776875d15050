"""Reads `config/aliases.toml`: alternative names of feeds, jobs and pipelines, such as legacy job names."""

from collections.abc import Collection

from data_ocean.config.environment import Environment
from data_ocean.config.section import Section

ALIASES_FILE = "config/aliases.toml"


def read_aliases(environment: Environment, known_names: Collection[str]) -> dict[str, str]:
    """Map each alias to its target in `known_names`.

    An alias that shadows a known name, or whose target does not exist, is ignored. Removing a feed
    therefore does not break `deploy explain` for the rest of the project.
    """
    if not (environment.root / ALIASES_FILE).exists():
        return {}
    aliases = Section.read(environment.root, ALIASES_FILE).get_string_mapping()
    return {
        alias: name for alias, name in aliases.items() if name in known_names and alias not in known_names
    }
