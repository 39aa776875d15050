from dataclasses import replace

from data_ocean.config.environment import load_environment
from tests.support import ROOT
from warehouse.embedded.backend import EmbeddedWarehouse


def open_engine(home):
    environment = replace(
        load_environment("local", ROOT),
        home=home,
        location="EU",
        projects={"main": "p", "other": "q"},
        buckets={"main": "b", "other": "c"},
    )
    return EmbeddedWarehouse(environment)


def query_value(engine, sql):
    [(value,)] = engine.query(sql).rows
    return value


def query_column(engine, sql="SELECT n FROM d.t ORDER BY n"):
    return [value for (value,) in engine.query(sql).rows]
