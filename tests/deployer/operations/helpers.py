"""Small deliveries, and readers of the commands' output."""

import re

from tests.support import ROOT

DEALS_HEADER = (
    "deal_id,delivery_date,trade_date,site,hub,counter_party,commodity,direction,volume,price,currency"
)
DEALS_QUERY = "SELECT deal_id, price FROM DM.FACT_irm_energy_deals_daily ORDER BY deal_id"
HUBS_HEADER = "hub,commodity,country,currency"
PRICES_HEADER = "curve_kind,curve_id,period_start,price,currency,unit"


def load_rows(project, feed, header, rows, *options, name="export.csv", exit_code=0):
    """Land `rows` as one file of `feed`, run its pipelines, and return the id of the batch."""
    content = "\n".join([header, *rows, ""])
    result = project.land_file(feed, content, "--run", *options, name=name, exit_code=exit_code)
    return re.search(r"landed batch (\w+)", result.stdout)[1]


def load_deals(project, *, hub="TTF", exit_code=0, **prices):
    """Load an extract with one row for each deal id in `prices`, and return the id of the batch."""
    rows = [
        f"{deal_id},2027-01-10,2026-12-01,Dombasle,{hub},ENGIE,gas,buy,100,{price},EUR"
        for deal_id, price in prices.items()
    ]
    return load_rows(project, "irm_deals", DEALS_HEADER, rows, exit_code=exit_code)


def read_status_row(project, name):
    """Return the row of `deploy status --format json` for `name`. Feeds that never ran make it exit 1."""
    [row] = [row for row in project.run_deploy_json("status", exit_code=1) if row["name"] == name]
    return row


def record_successful_checks(project, repository_project):
    """Record that every loader has just run, so that no feed is STALE."""
    for domain in {feed.domain for feed in repository_project.feeds.values()}:
        project.query_rows(
            "INSERT STG.feed_checks SELECT name, CURRENT_TIMESTAMP(), 'OK', 0, NULL, 'x' "
            "FROM STG.V_pipeline_steps WHERE kind = 'feed'",
            domain,
        )


def read_runbook_blocks(heading):
    """Return the text of each code block in the runbook's section `heading`."""
    section = (ROOT / "docs/runbook.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"(?ms)^ *```\w+\n(.*?)^ *```", section)
