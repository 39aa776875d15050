"""Synthetic energy data: curves, prices, deals, fuels and emissions."""

import csv
import gzip
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from random import Random
from typing import Any

from sandbox.sheets import build_percent_cell

Rows = list[list[Any]]

PRICE_HEADER = ["curve_kind", "curve_id", "period_start", "price", "currency", "unit"]
CURVE_HEADER = ["Curve ID", "Name", "Commodity", "Contract", "Proprietary", "Timespan", "Rolling", "Timezone"]
SITES = {"Tavaux": ("FR", "EPEX-FR"), "Rheinberg": ("DE", "EPEX-DE"), "Torrelavega": ("ES", "OMIE")}
_WEATHER = {"0901": ("Tavaux", 11.0), "0902": ("Rheinberg", 10.5), "0903": ("Torrelavega", 14.5)}
_PRICE_LEVELS = {
    ("spot", "0101"): 72.0,
    ("spot", "0102"): 88.0,
    ("spot", "0103"): 64.0,
    ("forward", "0201"): 69.0,
    ("forward", "0202"): 91.0,
    ("forward", "0203"): 34.0,
}


def write_gzip(path: Path, rows: Iterable[Sequence[Any]]) -> Path:
    """Write an extract as Dataiku does. The write is atomic, like that of a bucket object."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}")
    with gzip.open(temporary_path, "wt", encoding="utf-8", newline="", compresslevel=6) as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    return temporary_path.replace(path)


def generate_spot_curves() -> Rows:
    return [
        CURVE_HEADER,
        ["0101", "France day-ahead", "power", "base", False, "hour", False, "Europe/Paris"],
        ["0102", "Germany day-ahead", "power", "base", False, "hour", False, "Europe/Berlin"],
        ["0103", "Spain day-ahead", "power", "base", False, "hour", False, "Europe/Madrid"],
    ]


def generate_forward_curves() -> Rows:
    return [
        CURVE_HEADER,
        ["0201", "France baseload", "power", "base", True, "month", True, "Europe/Paris"],
        ["0202", "Germany baseload", "power", "base", True, "month", True, "Europe/Berlin"],
        ["0203", "TTF front month", "gas", "", False, "month", True, "Europe/Amsterdam"],
    ]


def generate_weather_curves() -> Rows:
    shared_attributes = {
        "Database name": "VENDOHM",
        "LC group": "Weather",
        "Asset class": "Site",
        "Asset sub-class": "Station",
        "Asset type": "Thermometer",
        "Capacity unit": "",
        "Commodity": "weather",
        "Curve publishing": "internal",
        "Curve type": "observation",
        "Market": "Europe",
        "Object type": "temperature",
        "Owner": "Energy desk",
        "Unit": "°C",
        "Volume unit": "",
    }
    rows = [
        [curve, f"{site} air temperature", *SITES[site], *shared_attributes.values()]
        for curve, (site, _) in _WEATHER.items()
    ]
    return [["Curve ID", "Name", "Region", "Hub", *shared_attributes], *rows]


def _list_hours(first: date, days: int) -> list[datetime]:
    return [datetime.combine(first, time(), UTC) + timedelta(hours=hour) for hour in range(24 * days)]


def generate_weather_values(first: date, days: int) -> Iterator[tuple[str, datetime, float]]:
    for curve, (_, mean) in _WEATHER.items():
        for hour in _list_hours(first, days):
            season = -8 * math.cos((hour.timetuple().tm_yday - 20) / 365 * math.tau)
            daylight = -4 * math.cos((hour.hour - 3) / 24 * math.tau)
            yield curve, hour, round(mean + season + daylight + Random(f"{curve}{hour}").gauss(0, 0.6), 1)


def generate_prices(extracted: date) -> Iterator[list[Any]]:
    """Yield a week of history and a week ahead. Later extracts revise the future hours."""
    yield PRICE_HEADER
    for (kind, curve), level in _PRICE_LEVELS.items():
        for hour in _list_hours(extracted - timedelta(days=7), 14):
            peaks = 0.22 * math.sin((hour.hour - 4) / 12 * math.tau) - 0.15 * (hour.weekday() > 4)
            noise = Random(f"{curve}{hour}{min(extracted, hour.date())}").gauss(0, 0.06)
            price = level * (1 + (peaks + noise) * (1 if kind == "spot" else 0.3))
            yield [kind, curve, f"{hour:%Y-%m-%dT%H:%M:%S}.000Z", f"{price:.2f}", "EUR", "MWh"]


def generate_deals(first: date, numbers: Iterable[int]) -> Iterator[list[Any]]:
    """Yield two weeks of delivery for each deal."""
    yield [
        *("deal_id", "delivery_date", "trade_date", "site", "hub", "counter_party"),
        *("commodity", "direction", "volume", "price", "currency"),
    ]
    for number in numbers:
        rng, site = Random(number), list(SITES)[number % len(SITES)]
        terms = [first - timedelta(days=rng.randint(20, 200)), site, SITES[site][1], f"CP{number % 2 + 1}"]
        amounts = ["power", "buy", 24 * rng.randint(5, 25), f"{rng.uniform(58, 95):.2f}", "EUR"]
        for day in range(14):
            yield [f"{number:06}", first + timedelta(days=day), *terms, *amounts]


def generate_hubs() -> Rows:
    rows = [[hub, "power", country, "EUR"] for country, hub in SITES.values()]
    return [["Hub", "Commodity", "Country", "Currency"], *rows]


def generate_counter_parties() -> Rows:
    return [
        ["Counter party", "Name", "Country", "Rating"],
        ["CP1", "Northwind Power Trading", "DE", "A-"],
        ["CP2", "Énergies du Levant", "FR", "BBB+"],
    ]


def generate_hedges() -> Rows:
    rows = [
        [site, "power", hub, build_percent_cell(0.85 - n / 10)]
        for n, (site, (_, hub)) in enumerate(SITES.items())
    ]
    return [["Site", "Commodity", "Hub", "Hedge ratio"], *rows]


def generate_solid_fuels(year: int) -> Rows:
    rows = [
        [date(year, month, 1), site, fuel, level + Random(f"{month}{site}{fuel}").uniform(-9, 9), "EUR", "t"]
        for month in range(1, 13)
        for site in ("Rheinberg", "Torrelavega")
        for fuel, level in (("coal", 118), ("anthracite", 205))
    ]
    return [["Month", "Site", "Fuel", "Price", "Currency", "Unit"], *rows]


def generate_emissions(year: int, months: int = 12) -> Rows:
    rows = [
        [month, site, scope, round(level * Random(f"{year}{month}{site}{scope}").uniform(0.85, 1.15), 1)]
        for month in range(1, months + 1)
        for site in SITES
        for scope, level in (("Scope 1", 41_000), ("Scope 2", 9_500))
    ]
    return [["Year", year], [], ["Month", "Site", "Scope", "Emissions (t)"], *rows]
