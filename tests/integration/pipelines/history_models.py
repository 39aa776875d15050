"""What each DM table must hold, as plain Python over the accepted batches in extraction order."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from itertools import product
from typing import NamedTuple

UNREADABLE = "#N/A"
DAYS = [date(2024, 1, day) for day in (1, 2, 3)]
HOURS = [datetime(2024, 3, 1, hour, tzinfo=UTC) for hour in (10, 11)]
PERIODS = [hour + timedelta(minutes=minute) for hour in HOURS for minute in (0, 15, 30)]


class Batch(NamedTuple):
    feed: str
    extracted_at: datetime
    rows: list  # Of (key, value). UNREADABLE in either rejects the row.

    @property
    def valid_rows(self):
        return {key: value for key, value in self.rows if UNREADABLE not in (*key, value)}

    def may_contain(self, key):
        """Return whether a row of this batch, valid or rejected, could have `key`."""
        return any(
            all(part in (own, UNREADABLE) for part, own in zip(other, key, strict=True))
            for other, _ in self.rows
        )


class Model(NamedTuple):
    feeds: list
    keys: list
    build_cells: Callable  # (key, value) -> the cells of one source row.
    compute_tables: Callable  # accepted batches -> the expected rows of each query.
    queries: list  # Of "domain: SQL".
    first_unreadable_part: int = 0  # Key parts before this index are always readable.


def replace_groups(batches, get_group):
    """A batch replaces each group that it has a valid row of, except the keys that it may contain."""
    table = {}
    for batch in batches:
        groups = set(map(get_group, batch.valid_rows))
        table = {
            key: value
            for key, value in table.items()
            if get_group(key) not in groups or batch.may_contain(key)
        }
        table |= batch.valid_rows
    return [(*key, value) for key, value in table.items()]


def compute_mirror(batches):
    table = {}
    for batch in batches:
        table = {key: value for key, value in table.items() if batch.may_contain(key)} | batch.valid_rows
    return [[(*key, value) for key, value in table.items()]]


def compute_versions(batches):
    closed, current = [], {}
    for batch in batches:
        kind = "spot" if batch.feed == "vendohm_spot" else "forward"
        for (version_kind, key), (name, valid_from) in list(current.items()):
            if version_kind == kind and (
                batch.valid_rows.get(key, name) != name or not batch.may_contain(key)
            ):
                closed.append((kind, *key, name, valid_from, batch.extracted_at, False))
                del current[kind, key]
        for key, name in batch.valid_rows.items():
            current.setdefault((kind, key), (name, batch.extracted_at))
    return [
        closed + [(kind, *key, name, start, None, True) for (kind, key), (name, start) in current.items()]
    ]


def compute_deals(batches):
    table = {}
    for batch in batches:
        table = {
            key: (price, is_latest and batch.may_contain(key)) for key, (price, is_latest) in table.items()
        }
        table |= {key: (price, True) for key, price in batch.valid_rows.items()}
    return [[(*key, *row) for key, row in table.items()]]


def compute_oee(batches):
    """Rows before the sheet's first date stay. The histories of this model never move that date back."""
    table = {}
    for batch in batches:
        first = min((day for day, _ in batch.valid_rows), default=date.max)
        table = {key: value for key, value in table.items() if key[0] < first or batch.may_contain(key)}
        table |= batch.valid_rows
    main = [(*key, value) for key, value in table.items()]
    return [main, [row for row in main if row[-1] is not None]]


def compute_prices(batches):
    prices = replace_groups(batches, lambda key: (key[0], key[1].hour))
    return [prices, list({(curve, start.replace(minute=0)) for curve, start, _ in prices})]


def compute_newest(batches):
    return [replace_groups(batches, lambda key: key)]


def compute_tickets(batches):
    [versions] = compute_newest(batches)
    return [list({row[0]: row for row in sorted(versions, key=lambda row: row[1])}.values())]


def compute_deliveries(batches):
    """A file replaces the months that it names, even in a rejected row."""
    table = {}
    for batch in batches:
        months = {key[0] for key, _ in batch.rows}
        items = {key[1] for key, _ in batch.rows}
        table = {
            key: value for key, value in table.items() if key[0] not in months or {key[1], UNREADABLE} & items
        }
        table |= batch.valid_rows
    return [[(*key, value) for key, value in table.items()]]


MODELS = {
    "scd2": Model(
        ["vendohm_spot", "vendohm_spot", "vendohm_forwards"],
        [(f"00{number}",) for number in range(4)],
        lambda key, value: {"curve_id": key[0], "name": value},
        compute_versions,
        [
            "industrial: SELECT curve_kind, curve_id, CAST(name AS INT64), valid_from, valid_to, is_current "
            "FROM DM.DIM_energy_price_info"
        ],
    ),
    "mirror": Model(
        ["irm_sites_hedges"],
        list(product("AB", ["gas", "power"])),
        lambda key, value: {"site": key[0], "commodity": key[1], "hedge_ratio": value},
        compute_mirror,
        ["industrial: SELECT site, commodity, hedge_ratio FROM DM.DIM_irm_sites_hedges"],
    ),
    "union": Model(
        ["irm_deals"],
        list(product(["01", "02"], DAYS[:2])),
        lambda key, value: {"deal_id": key[0], "delivery_date": key[1], "price": value},
        compute_deals,
        [
            "industrial: SELECT deal_id, delivery_date, price, in_latest_extract "
            "FROM DM.FACT_irm_energy_deals_daily"
        ],
    ),
    "oee": Model(
        ["oee"],
        list(product(DAYS, ["Dense", None])),
        lambda key, value: {
            "date": key[0],
            "gbu": "G",
            "site": "S",
            "unit": "U",
            "cluster": key[1],
            "production_volume": value,
            "speed_volume": value,
        },
        compute_oee,
        [
            "industrial: SELECT date, cluster, production_volume FROM DM.FACT_oee_main",
            "industrial: SELECT date, cluster, loss_volume FROM DM.FACT_oee_losses",
        ],
    ),
    "forecasts": Model(
        ["meteologica_france"],
        list(product(HOURS, PERIODS[:3])),
        lambda key, value: {
            "issued_at": key[0],
            "period_start": key[1],
            "series": "forecast",
            "value": value,
        },
        lambda batches: [replace_groups(batches, lambda key: key[0])],
        ["industrial: SELECT issued_at, period_start, price FROM DM.FACT_energy_price_forecast"],
        first_unreadable_part=1,
    ),
    "prices": Model(
        ["energy_prices"],
        list(product(["1"], PERIODS)),
        lambda key, value: {"curve_kind": "spot", "curve_id": key[0], "period_start": key[1], "price": value},
        compute_prices,
        [
            "industrial: SELECT curve_id, period_start, price FROM DM.FACT_energy_price_data",
            "robustify: SELECT curve_id, period_start FROM DM.FACT_energy_price_hourly",
        ],
    ),
    "meteo": Model(
        ["vendohm_meteo_values"],
        list(product("12", HOURS)),
        lambda key, value: {"curve_id": key[0], "observed_at": key[1], "value": value},
        compute_newest,
        ["industrial: SELECT curve_id, observed_at, value FROM DM.FACT_meteo_data"],
    ),
    "helix": Model(
        ["helix_incident"],
        list(product(["INC1", "INC2"], HOURS)),
        lambda key, value: {"id": key[0], "modified_at": key[1], "status": value},
        compute_tickets,
        ["dt: SELECT id, modified_at, CAST(status AS INT64) FROM DM.FACT_helix_incident"],
    ),
    "kadiska": Model(
        ["kadiska_rum"],
        list(product(HOURS, ["Lyon", "Milan", None])),
        lambda key, value: {"window_start": key[0], "site": key[1], "pages": value},
        lambda batches: [replace_groups(batches, lambda key: key[0])],
        ["dt: SELECT window_start, site, pages FROM DM.FACT_kadiska_rum"],
    ),
    "deliveries": Model(
        ["bw_deliveries"],
        [("202401", "1"), ("202401", "2"), ("202402", "3"), ("202402", "4")],
        lambda key, value: {"calmonth": key[0], "delivery": key[1], "delivery_item": 10, "quantity": value},
        compute_deliveries,
        [
            "marketing: SELECT calmonth, delivery, quantity "
            "FROM ODS.V_ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002"
        ],
        first_unreadable_part=1,
    ),
    "complaints": Model(
        ["sfc_case"],
        [(letter,) for letter in "abcd"],
        lambda key, value: {"id": key[0], "status": value},
        compute_mirror,
        ["marketing: SELECT id, CAST(status AS INT64) FROM ODS.V_ODS_SFC_0000_F001_F_M_case"],
    ),
}
