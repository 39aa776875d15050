"""One interface to the warehouse, with two back ends: BigQuery and an embedded engine."""

from __future__ import annotations

from typing import TYPE_CHECKING

from data_ocean.errors import WarehouseError

if TYPE_CHECKING:
    from pathlib import Path

    from data_ocean.config.environment import Environment
    from warehouse.interface import Warehouse

__all__ = ["WarehouseError", "connect"]


def connect(env: str | Environment = "local", root: str | Path = ".") -> Warehouse:
    """Open the warehouse of `env`: an Environment, or its name in `root`/config/environments.toml."""
    from data_ocean.config.environment import load_environment

    environment = load_environment(env, root) if isinstance(env, str) else env
    if environment.is_local:
        from warehouse.embedded.backend import EmbeddedWarehouse

        return EmbeddedWarehouse(environment)
    from warehouse.bigquery.backend import BigQueryWarehouse

    return BigQueryWarehouse(environment)
