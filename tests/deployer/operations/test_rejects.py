"""Which rejected rows `deploy logs` and `deploy status` list, and what they say about each."""

import json

from sandbox.samples.business import DELIVERY_HEADER
from sandbox.samples.energy import CURVE_HEADER
from tests.deployer.operations.helpers import PRICES_HEADER, load_rows, read_status_row

FUELS = "wap_solid_fuels"


def load_fuels(project, exit_code=0, **prices):
    rows = [f"2026-01-01,{site},coke,{price},EUR,t" for site, price in prices.items()]
    return load_rows(project, FUELS, "month,site,fuel,price,currency,unit", rows, exit_code=exit_code)


def list_rejects(project, feed, key_column):
    """Return the line, key and DM state of each listed reject, and assert that the status counts those."""
    rejects = project.run_deploy_json("logs", "--rejects", feed)
    assert read_status_row(project, feed)["rejected_rows_7d"] == len(rejects)
    return [(row["line"], json.loads(row["key"])[key_column], row["in_dm"]) for row in rejects]


def test_sheet_row_counts_once_at_its_current_line_until_it_is_corrected(project):
    load_fuels(project, Lyon=1, Oslo=2)
    load_fuels(project, Lyon="n/a", Oslo=2)
    load_fuels(project, Bern=3, Rome="?", Lyon="n/a", Oslo=2)
    assert list_rejects(project, FUELS, "site") == [(3, "Rome", "missing"), (4, "Lyon", "earlier value")]
    assert (
        "  export.csv line 4, price 'n/a': not a number\n"
        "    month=2026-01-01, site=Lyon, fuel=coke; in DM: earlier value\n"
    ) in project.run_deploy("status", exit_code=1).stdout
    assert (
        "month=2026-01-01, site=Rome, fuel=coke  missing"
        in project.run_deploy("logs", "--rejects", FUELS).stdout
    )

    correction = load_fuels(project, Bern=3, Lyon=5, Oslo=2)
    assert list_rejects(project, FUELS, "site") == []
    history = project.run_deploy_json("logs", "--rejects", FUELS, "--all")
    assert [row["in_dm"] for row in history] == ["missing", "corrected", "corrected"]
    project.run_deploy("revert", correction)
    assert len(list_rejects(project, FUELS, "site")) == 2


def test_rejects_of_reverted_or_discarded_batch_stop_counting(project):
    load_fuels(project, Lyon=1, Oslo=2)
    accepted_batch = load_fuels(project, Lyon="n/a", Oslo=2)
    held_batch = load_fuels(project, Oslo="x", Lyon="n/a", exit_code=1)
    assert list_rejects(project, FUELS, "site") == [
        (2, "Oslo", "earlier value"),
        (3, "Lyon", "earlier value"),
    ]
    project.run_deploy("release", held_batch, "--discard")
    assert list_rejects(project, FUELS, "site") == [(2, "Lyon", "earlier value")]
    project.run_deploy("revert", accepted_batch)
    assert list_rejects(project, FUELS, "site") == []


def test_incremental_reject_stays_until_a_later_batch_delivers_its_key(project):
    def load_prices(*rows):
        lines = [f"spot,{curve},2026-01-05T10:00:00Z,{price},EUR,MWh" for curve, price in rows]
        load_rows(project, "energy_prices", PRICES_HEADER, lines)

    load_prices(("A", 1))
    load_prices(("A", "n/a"), ("B", "n/a"), ("C", 1))
    load_prices(("C", 2), ("C", 3), ("", 1), ("B", "n/a"))
    assert list_rejects(project, "energy_prices", "curve_id") == [
        (2, "C", "other line"),
        (4, None, "unknown"),
        (5, "B", "missing"),
        (2, "A", "earlier value"),
    ]
    load_prices(("A", 2), ("C", 3))
    assert list_rejects(project, "energy_prices", "curve_id") == [(5, "B", "missing")]
    assert read_status_row(project, "PL_INDUS_ENERGY_PRICE")["rejected_rows_7d"] == 1


def test_reload_of_a_month_resolves_only_the_rejects_of_that_month(project):
    def load_items(month, **quantities):
        rows = [f"{month},{delivery},10,G,P,S,{quantity},KG" for delivery, quantity in quantities.items()]
        load_rows(project, "bw_deliveries", ",".join(DELIVERY_HEADER), rows)

    load_items(202601, A=1, B="n/a")
    load_items(202602, C=1, D="n/a")
    load_items(202601, A=1)
    assert list_rejects(project, "bw_deliveries", "delivery") == [(3, "D", "missing")]


def test_closed_version_or_row_of_another_feed_is_not_an_earlier_value(project):
    def load_curves(feed, **names):
        rows = [f"{curve},{name}" + "," * (len(CURVE_HEADER) - 2) for curve, name in names.items()]
        load_rows(project, feed, ",".join(CURVE_HEADER), rows)

    load_curves("vendohm_forwards", A="a")
    load_curves("vendohm_spot", B="b", C="c", D="d")
    load_curves("vendohm_spot", C="c", D="d")
    load_curves("vendohm_spot", A="#N/A", B="#N/A", C="#N/A", D="d")
    expected = [(2, "A", "missing"), (3, "B", "missing"), (4, "C", "earlier value")]
    assert list_rejects(project, "vendohm_spot", "curve_id") == expected
