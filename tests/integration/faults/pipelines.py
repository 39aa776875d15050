"""One pipeline of each kind, with three successive deliveries. Most deliveries have an invalid row."""

import csv
import gzip
import os
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from sandbox.helix import Helix
from sandbox.kadiska import Kadiska
from sandbox.samples import business, energy, meteologica, oee
from sandbox.sheets import DIVISION_BY_ZERO, SheetsServer
from sandbox.xtract import Xtract

START = datetime(2024, 3, 1, 10, tzinfo=UTC)
HOUR = 3600


class Pipeline(NamedTuple):
    feed: str
    plans: tuple[str, ...]
    outputs: tuple[str, ...]  # As domain.dataset.name.
    deliver: Callable  # Puts delivery 0, 1 or 2 at the source, and returns the loader's arguments.
    server: Callable | None = None


def write_csv(project, name, rows):
    with project.write_input(name, "").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return project.temp_directory / name


def _deliver_forecasts(project, _, number):
    """A new issue, and a correction of the previous one with one invalid cell."""
    old, new = (
        meteologica.generate_forecast("France", START + timedelta(number + age), days=1) for age in (0, 1)
    )
    corrected = old.text.rpartition(",")[0] + ",#VALUE!\n"
    files = (
        project.write_input(f"{number}/{old.name}", corrected),
        project.write_input(f"{number}/{new.name}", new.text),
    )
    return "file", "meteologica_france", *files


def _deliver_curves(project, _, number):
    """Two snapshots: a curve is removed and returns, and another is renamed."""
    partial_rows, all_rows = energy.generate_spot_curves()[:-1], energy.generate_spot_curves()
    all_rows[1][1] = f"France {number}"
    all_rows.append(["", "No id", *all_rows[1][2:]])
    files = (
        write_csv(project, f"{number}/a.csv", partial_rows),
        write_csv(project, f"{number}/b.csv", all_rows),
    )
    return "file", "vendohm_spot", *files


def _deliver_emissions(project, _, number):
    rows = energy.generate_emissions(2024, 1 + number)
    del rows[3 + number]
    rows[-1][-1] = "#N/A"
    return "file", "co2_emissions", write_csv(project, f"{number}/co2.csv", rows)


def _deliver_oee(project, sheets, number):
    rows = oee.generate_oee_tab(START.date(), 2 + number)
    rows[4][oee.HEADER.index("Site")] = f"Site {number}"
    rows[-1][oee.HEADER.index("OEE %")] = DIVISION_BY_ZERO
    sheets.write("sandbox-oee", oee.TAB, rows)
    return "sheets", "oee"


def _upload_extract(project, name, rows, hours):
    bucket = project.warehouse.get_bucket("industrial")
    bucket.put(name, gzip.compress(write_csv(project, "extract.csv", rows).read_bytes(), mtime=0))
    os.utime(bucket.get_path(name), (START.timestamp() + hours * HOUR,) * 2)


def _deliver_deals(project, _, number):
    """Two extracts, each with a deal that no other has."""
    for part in (2 * number, 2 * number + 1):
        rows = list(energy.generate_deals(START.date(), [99, part]))
        rows[-1][-2] = "a lot"
        _upload_extract(project, f"in/enr/irm-deals/deals-{part}.csv.gz", rows, part)
    return "dataiku", "irm_deals"


def _deliver_prices(project, _, number):
    """Two extracts, whose hours overlap each other's and the previous delivery's."""
    for part in (2 * number, 2 * number + 1):
        hours = [f"{START + timedelta(hours=part + hour):%FT%TZ}" for hour in range(3)]
        rows = [["spot", "0101", hour, 50 + part, "EUR", "MWh"] for hour in (*hours, "soon")]
        _upload_extract(project, f"in/enr/prices-{part}.csv.gz", [energy.PRICE_HEADER, *rows], part)
    return "dataiku", "energy_prices"


def _deliver_tickets(project, helix, number):
    start, form = int(START.timestamp()), helix.forms["HPD:Help Desk"]
    form.tickets = ()
    for day in range(number + 1):
        changed = start + day * 24 * HOUR
        form.save_tickets(
            *((f"INC{n}", changed + n, start, f"Day {day}", None, "VPN", "Desk") for n in (day, 7, 8))
        )
    return "helix", "helix_incident", "--limit", "2"


def _deliver_page_views(project, kadiska, number):
    """One more hour closes, and the earlier ones gain late events."""
    hours = [int(START.timestamp()) + hour * HOUR for hour in range(number + 1)]
    kadiska.events = [event for hour in hours for event in business.generate_page_views(hour, 3 + number)]
    return "kadiska", "--as-of", f"{START + timedelta(hours=number + 1, minutes=12):%FT%T}"


def _deliver_shipments(project, xtract, number):
    xtract.extractions, xtract.polls_while_running = business.generate_extractions("LOCAL", 0, 5 - number), 0
    months = (f"{date(2024, number + offset, 1):%Y%m}" for offset in (1, 2))
    return "bw", "bw_shipments", "--from", next(months), "--to", next(months)


PIPELINES = {
    "forecasts": Pipeline(
        "meteologica_france",
        ("PL_INDUS_METEOLOGICA",),
        ("industrial.DM.FACT_energy_price_forecast",),
        _deliver_forecasts,
    ),
    "scd2": Pipeline(
        "vendohm_spot",
        ("PL_INDUS_VENDOHM", "PL_ROBUSTIFY_HOURLY"),
        ("industrial.DM.DIM_energy_price_info",),
        _deliver_curves,
    ),
    "mirror": Pipeline(
        "co2_emissions",
        ("PL_SUST_CO2", "PL_INDUS_CO2"),
        ("industrial.DM.FACT_co2_emissions",),
        _deliver_emissions,
    ),
    "oee": Pipeline(
        "oee",
        ("PL_INDUS_OEE",),
        ("industrial.DM.FACT_oee_main", "industrial.DM.FACT_oee_losses"),
        _deliver_oee,
        SheetsServer,
    ),
    "deals": Pipeline(
        "irm_deals", ("PL_INDUS_IRM",), ("industrial.DM.FACT_irm_energy_deals_daily",), _deliver_deals
    ),
    "prices": Pipeline(
        "energy_prices",
        ("PL_INDUS_ENERGY_PRICE", "PL_ROBUSTIFY_HOURLY"),
        ("industrial.DM.FACT_energy_price_data", "robustify.DM.FACT_energy_price_hourly"),
        _deliver_prices,
    ),
    "helix": Pipeline(
        "helix_incident", ("PL_DT_HELIX",), ("dt.DM.FACT_helix_incident",), _deliver_tickets, Helix
    ),
    "kadiska": Pipeline(
        "kadiska_rum", ("PL_DT_KADISKA",), ("dt.DM.FACT_kadiska_rum",), _deliver_page_views, Kadiska
    ),
    "shipments": Pipeline(
        "bw_shipments",
        ("PL_GSC_CO2Emission_Shipment",),
        ("sustainability.ODS.V_ODS_BWH_0000_0000_F1000_F_W_CO_MVSDTR01_0010",),
        _deliver_shipments,
        Xtract,
    ),
}
