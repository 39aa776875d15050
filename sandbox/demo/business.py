"""Deliveries and complaints, the shipments workbook, and IT's tickets and page views."""

from datetime import UTC, datetime, time, timedelta

from sandbox.demo.context import DemoContext
from sandbox.helix import Helix
from sandbox.kadiska import Kadiska
from sandbox.salesforce import Salesforce
from sandbox.samples import business as samples
from sandbox.xtract import Xtract

_RATE_QUERY = """SELECT calmonth, SUM(complaints) AS complaints, SUM(delivery_items) AS items,
  ROUND(1000 * SUM(complaints) / SUM(delivery_items), 1) AS per_1000_items
FROM DPL.V_complaint_rate GROUP BY calmonth ORDER BY calmonth DESC LIMIT 4"""
_WATERMARKS_QUERY = """SELECT meta_file_name, meta_last_process_date FROM STG.incremental_loading
WHERE meta_last_process_date IS NOT NULL ORDER BY meta_file_name"""


def run_scenario(demo: DemoContext) -> None:
    _load_complaints(demo)
    _load_tickets(demo)


def _load_complaints(demo: DemoContext) -> None:
    this_month = datetime.combine(demo.today.replace(day=1), time(), UTC)
    last_month, first_month = this_month - timedelta(days=1), this_month.replace(year=this_month.year - 1)
    xtract, salesforce = demo.start_server(Xtract()), demo.start_server(Salesforce())
    xtract.extractions = samples.generate_extractions(demo.environment.label, 1500, 200)
    xtract.polls_while_running = 0
    salesforce.cases = samples.generate_cases(400, first_month, last_month)

    demo.print_heading("A year of deliveries from SAP BW, against the complaints in Salesforce")
    demo.export_variables(**xtract.get_variables(), **salesforce.get_variables())
    demo.run_command(
        "loaders",
        "bw",
        "bw_deliveries",
        "--from",
        f"{first_month:%Y%m}",
        "--to",
        f"{last_month:%Y%m}",
        "--run",
    )
    demo.run_command("loaders", "salesforce", "--run")
    demo.run_command("deploy", "sql", "--domain", "industrial_dash", _RATE_QUERY)

    demo.print_heading("Last month's shipments, and their workbook")
    demo.run_command("loaders", "bw", "bw_shipments", "--run")


def _load_tickets(demo: DemoContext) -> None:
    midnight = int(datetime.combine(datetime.now(UTC), time(), UTC).timestamp())
    helix, kadiska = demo.start_server(Helix()), demo.start_server(Kadiska())
    for form, prefix in zip(helix.forms.values(), ("INC", "WO0", "REQ", "CASE-"), strict=True):
        form.tickets = samples.Tickets(prefix, 300, midnight - 30 * 86_400, midnight)
    hours = range(midnight - 86_400, midnight + 86_400, 3600)
    kadiska.events = [event for hour in hours for event in samples.generate_page_views(hour, 40)]

    demo.print_heading("Helix tickets and Kadiska page views, each from its watermark")
    demo.export_variables(**helix.get_variables(), **kadiska.get_variables())
    demo.run_command("loaders", "helix", "--run")
    demo.run_command("loaders", "kadiska", "--run")
    demo.run_command("deploy", "sql", "--domain", "dt", _WATERMARKS_QUERY)
