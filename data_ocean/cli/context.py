"""Resolves the common options (--env and -C) of the running command."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from data_ocean.config.environment import Environment


def get_current_environment(context: click.Context) -> Environment:
    """Load the environment that --env and -C select."""
    from data_ocean.config.environment import load_environment

    return load_environment(context.meta.get("env", "local"), context.meta.get("root", "."))
