"""Builds format_1.tar.xz: a project and its local warehouse, as version 0.1.0 (commit 907c987) wrote them.

Run it with the Python of a checkout of that commit: `CHECKOUT/.venv/bin/python build_format_1.py`.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

CURVES = "curve_id,name,commodity,contract,proprietary,timespan,rolling,timezone\n"
HUBS = "hub,commodity,country,currency\n"
DEALS = "deal_id,delivery_date,trade_date,site,hub,counter_party,commodity,direction,volume,price,currency\n"
PRICES = "curve_kind,curve_id,period_start,price,currency,unit\n"
ITEMS = "calmonth,delivery,delivery_item,gbu,plant,ship_to,quantity,unit\n"
LOSSES = "commercial supply planned_stop breakdown speed quality".split()  # noqa: SIM905
OEE = (
    "date,gbu,site,unit,cluster,product,max_capacity,planned_volume,production_volume,oee_ratio,target_ratio,"
    "volume_unit,comment,"
    + ",".join(f"{loss}_{figure}" for figure in ("ratio", "volume") for loss in LOSSES)
    + "\n"
)


def format_deals(*deals):
    return DEALS + "".join(f"{deal},2026-06-01,,,H1,,,,1,{price},EUR\n" for deal, price in deals)


def format_hubs(count):
    return HUBS + "".join(f"H{number},gas,FR,EUR\n" for number in range(count))


def format_items(month, count):
    return ITEMS + "".join(f"{month},{month}{number},10,G,P,S,1,KG\n" for number in range(count))


def format_oee(days):
    return OEE + "".join(f"2026-01-{day:02},G,S,U,,,,,{day}{',' * 16}\n" for day in days)


# Each is a feed, a file, and whether its plans run.
DELIVERIES = [
    ("vendohm_spot", CURVES + "001,One,,,,,,\n002,Two,,,,,,\n", True),
    ("vendohm_spot", CURVES + "001,Uno,,,,,,\n003,Three,,,,,,\n", True),
    (
        "energy_prices",
        PRICES + "spot,001,2026-01-05 10:00:00,1,EUR,MWh\nspot,001,2026-01-05 10:00:00,2,EUR,MWh\n",
        True,
    ),
    ("irm_deals", format_deals(("D1", 30), ("D2", 31), ("D9", "none")), True),
    ("oee", format_oee(range(1, 21)), True),
    ("oee", format_oee(range(5, 21)), True),
    ("bw_deliveries", format_items("202604", 20), True),
    ("irm_hubs", format_hubs(10), True),
    ("irm_hubs", format_hubs(2), True),  # Held.
    ("irm_deals", format_deals(("D2", 32), ("D3", 33)), False),
    ("vendohm_spot", CURVES + "001,Uno,,,,,,\n003,Tre,,,,,,\n", False),
]


def run_command(root, package, *arguments):
    script = f"import {package}.cli as cli; cli.main()"
    subprocess.run(
        [sys.executable, "-c", script, "-C", root, *arguments],
        env=os.environ | {"OCEAN_HOME": ""},
        check=False,
    )


def main():
    with TemporaryDirectory() as directory:
        root = Path(directory, "project")
        run_command(directory, "deployer", "init", root)
        run_command(root, "deployer", "apply")
        for day, (feed, text, should_run) in enumerate(DELIVERIES, 1):
            (file := Path(directory, f"{feed}.csv")).write_text(text)
            run_command(
                root, "loaders", "file", feed, file, f"--as-of=2026-02-{day:02}", *["--run"] * should_run
            )
        for unused in "tests", ".github":
            shutil.rmtree(root / unused)
        with tarfile.open(Path(__file__).with_name("format_1.tar.xz"), "w:xz") as archive:
            archive.add(
                root,
                "project",
                filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False),
            )


if __name__ == "__main__":
    main()
