"""A synthetic OEE tab: two title rows, the header in row 3, and the table in columns B to Z."""

from datetime import date, timedelta
from random import Random
from typing import Any

from sandbox.sheets import build_percent_cell

TAB = "OEE (WIP)"
_LOSSES = ("1 Commercial", "2 Supply", "3 Planned stop", "4 Breakdown", "5 Speed", "6 Quality")
HEADER = [
    *("", "Date", "GBU", "Site", "Unit", "Cluster", "Product", "Max capacity", "Planned volume"),
    *("Production volume", "OEE %", "Target %", "Volume unit", "Comment"),
    *(f"{loss} {figure}" for figure in ("%", "volume") for loss in _LOSSES),
]
_UNITS = [
    ("Soda Ash", "Rheinberg", "Kiln 1", "Dense", "Soda ash", 1650),
    ("Soda Ash", "Torrelavega", "Kiln 2", "Light", "Soda ash", 2400),
    ("Polymers", "Tavaux", "Reactor A", "", "PVDF", 95),
    ("Peroxides", "Jemeppe", "Loop 3", "", "Hydrogen peroxide", 630),
]


def generate_oee_tab(first: date, days: int) -> list[list[Any]]:
    rows = [_generate_row(first + timedelta(days=day), *unit) for day in range(days) for unit in _UNITS]
    return [["", "Overall equipment effectiveness"], ["", "One row per day and unit"], list(HEADER), *rows]


def _generate_row(
    day: date, gbu: str, site: str, unit: str, cluster: str, product: str, capacity: int
) -> list[Any]:
    rng = Random(f"{day}{site}")
    losses = [round(rng.expovariate(25), 3) if rng.random() < 0.55 else 0 for _ in _LOSSES]
    oee = round(1 - sum(losses), 3)
    return [
        *("", day, gbu, site, unit, cluster, product, capacity, capacity * 0.9, round(capacity * oee, 1)),
        *(
            build_percent_cell(oee),
            build_percent_cell(0.88),
            "t",
            "Pump seal replaced" if losses[3] > 0.06 else "",
        ),
        *(build_percent_cell(loss) if loss else "" for loss in losses),
        *(round(capacity * loss, 1) if loss else "" for loss in losses),
    ]
