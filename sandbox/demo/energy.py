"""Sheets, Dataiku and PostgreSQL over three days, with a quarantined and a reverted delivery."""

from datetime import timedelta

from sandbox.demo.context import DemoContext
from sandbox.postgres import INSTALL_HINT, find_postgres, serve_postgres
from sandbox.samples import energy
from sandbox.samples.oee import HEADER, TAB, generate_oee_tab
from sandbox.sheets import DIVISION_BY_ZERO, SheetsServer
from warehouse import connect

_VERSIONS_QUERY = """
  SELECT curve_kind, curve_id, name, contract, DATE(valid_from) AS valid_from, DATE(valid_to) AS valid_to
  FROM DM.DIM_energy_price_info WHERE curve_id IN ('0103', '0203') ORDER BY curve_id, valid_from"""
_OEE_QUERY = """
  SELECT site, COUNT(*) AS days, ROUND(AVG(oee_ratio), 3) AS oee
  FROM DPL.V_FACT_oee_main GROUP BY site ORDER BY site"""
_DEALS_QUERY = """
  SELECT in_latest_extract, counter_party_name, COUNT(DISTINCT deal_id) AS deals, SUM(volume) AS mwh
  FROM DM.V_FACT_irm_energy_deals_daily GROUP BY in_latest_extract, counter_party_name ORDER BY 1, 2"""
_DEAL_PRICES_QUERY = """
  SELECT COUNT(DISTINCT deal_id) AS deals, MAX(price) AS highest_price FROM DM.FACT_irm_energy_deals_daily"""
_LAST_DEALS_BATCH_QUERY = "SELECT MAX_BY(batch_id, landed_at) FROM STG.batches WHERE feed = 'irm_deals'"
_PRICES_QUERY = """
  SELECT name, ROUND(AVG(price), 2) AS mean, COUNT(*) AS hours FROM DM.FACT_energy_price_hourly
  WHERE local_date = CURRENT_DATE('Europe/Paris') GROUP BY name ORDER BY name"""


def run_scenario(demo: DemoContext) -> None:
    sheets = demo.start_server(SheetsServer())
    demo.print_heading("Energy and OEE: nine tabs of Google Sheets, Dataiku's extracts and PostgreSQL")
    demo.export_variables(OCEAN_SHEETS_URL=sheets.url)
    if demo.is_first_run("energy"):
        for days_ago in (2, 1):
            _write_sources(demo, sheets, days_ago)
            as_of = f"{demo.today - timedelta(days=days_ago)}T05:45"
            demo.run_command("loaders", "sheets", "--as-of", as_of)
            demo.run_command("loaders", "dataiku", "--as-of", as_of)
    demo.print_heading(
        "Today a curve is back, a site's name is corrected, a cell says #DIV/0! and a deal is gone"
    )
    _write_sources(demo, sheets, 0)
    _load_weather(demo)
    demo.run_command("loaders", "dataiku", "--run")
    demo.run_command("loaders", "sheets", "--run")
    if demo.is_first_run("energy"):
        _quarantine_empty_sheet(demo, sheets)
        _revert_wrong_deals(demo)
    demo.print_heading("One curve vanished for a day, and another gained a contract")
    demo.run_command("deploy", "sql", _VERSIONS_QUERY)
    demo.print_heading("Today's prices in Robustify")
    demo.run_command("deploy", "sql", "--domain", "robustify", _PRICES_QUERY)
    demo.print_heading("The deal that left the extract is kept")
    demo.run_command("deploy", "sql", _DEALS_QUERY)
    demo.print_heading(
        "OEE: the misspelled site left no duplicate, and DM kept the trimmed and the rejected rows"
    )
    demo.run_command("deploy", "sql", _OEE_QUERY)


def _quarantine_empty_sheet(demo: DemoContext, sheets: SheetsServer) -> None:
    demo.print_heading(
        "A bad delivery is caught: the hubs sheet is emptied, so DM keeps its rows until it is restored"
    )
    for rows, exit_code in [(energy.generate_hubs()[:1], 1), (energy.generate_hubs(), 0)]:
        sheets.write("sandbox-irm", "Hubs", rows)
        demo.run_command("loaders", "sheets", "irm_hubs", "--run", exit_code=exit_code)


def _revert_wrong_deals(demo: DemoContext) -> None:
    demo.print_heading("Another one loads: prices in cents, and a test deal that an assertion reports")
    header, *deals = energy.generate_deals(demo.today, range(4712, 4720))
    for deal in deals:
        deal[header.index("price")] = deal[header.index("price")].replace(".", "")
    test_deal = dict(zip(header, deals[0], strict=True)) | {"deal_id": "TEST9", "hub": "NOHUB"}
    file = energy.write_gzip(
        demo.directory / "deals_in_cents.csv.gz", [header, *deals, list(test_deal.values())]
    )
    demo.run_command("loaders", "file", "irm_deals", str(file), "--run")
    demo.run_command("deploy", "sql", _DEAL_PRICES_QUERY)

    demo.print_heading("Revert it: DM is as if it had never arrived")
    demo.run_command("deploy", "logs", "irm_deals", "--batches")
    with connect(demo.environment) as warehouse:
        [(batch_id,)] = warehouse.query(_LAST_DEALS_BATCH_QUERY).rows
    demo.run_command("deploy", "revert", batch_id)
    demo.run_command("deploy", "sql", _DEAL_PRICES_QUERY)


def _write_sources(demo: DemoContext, sheets: SheetsServer, days_ago: int) -> None:
    day, first_day = demo.today - timedelta(days=days_ago), demo.today - timedelta(days=30)
    spot, forwards = energy.generate_spot_curves(), energy.generate_forward_curves()
    parties, fuels = energy.generate_counter_parties(), energy.generate_solid_fuels(day.year - 1)
    emissions, oee = (
        energy.generate_emissions(demo.today.year, demo.today.month),
        generate_oee_tab(first_day, 30 - days_ago),
    )
    if days_ago == 2:
        emissions = energy.generate_emissions(demo.today.year - 1)
    else:
        forwards[3][energy.CURVE_HEADER.index("Contract")] = "base"
        parties[2][-1] = "BBB"
        del fuels[-1]
    if days_ago == 1:
        del spot[3]
        oee[-1][HEADER.index("Site")] = "Jemepe"
    if days_ago == 0:
        oee[-6][HEADER.index("OEE %")] = DIVISION_BY_ZERO
        del oee[3:43]
    for spreadsheet, tabs in {
        "oee": {TAB: oee},
        "co2": {"CO2": emissions},
        "solid-fuels": {"WAP": fuels},
        "vendohm": {"Spot": spot, "Forwards": forwards, "Meteo": energy.generate_weather_curves()},
        "irm": {
            "Hubs": energy.generate_hubs(),
            "Counter parties": parties,
            "Sites hedges": energy.generate_hedges(),
        },
    }.items():
        for title, rows in tabs.items():
            sheets.write(f"sandbox-{spreadsheet}", title, rows)
    if demo.is_first_run("energy"):
        inbox = demo.environment.home / "buckets" / demo.environment.buckets["industrial"] / "in/enr"
        numbers = range(4711 if days_ago else 4712, 4720 - days_ago)
        energy.write_gzip(inbox / "out-s0.csv.gz", energy.generate_prices(day))
        energy.write_gzip(inbox / "irm-deals/out-s0.csv.gz", energy.generate_deals(demo.today, numbers))


def _load_weather(demo: DemoContext) -> None:
    values = list(energy.generate_weather_values(demo.today - timedelta(days=7), 7))
    if not find_postgres():
        demo.print_heading(f"The weather values come from a file instead. {INSTALL_HINT}")
        rows = [("curve_id", "observed_at", "value"), *values]
        file = demo.directory / f"meteo_values_{demo.today}.csv.gz"
        demo.run_command(
            "loaders",
            "file",
            "vendohm_meteo_values",
            str(file if file.exists() else energy.write_gzip(file, rows)),
        )
        return
    database = demo.start_server(serve_postgres())
    with database.connect() as connection:
        connection.execute(
            "CREATE TABLE meteo_values (curve_id text, observed_at timestamptz, value numeric)"
        )
        connection.cursor().executemany("INSERT INTO meteo_values VALUES (%s, %s, %s)", values)
    demo.export_variables(**database.get_variables())
    demo.run_command("loaders", "postgres")
