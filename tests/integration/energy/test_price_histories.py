"""Property test: after random extracts, prices equal a Python model and Robustify's table its view."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from sandbox.samples.energy import CURVE_HEADER, PRICE_HEADER

START = datetime(2026, 1, 1, tzinfo=UTC)
PERIODS = [START + timedelta(days=day, minutes=minute) for day in (0, 3, 6) for minute in (0, 30)]
PLANS = ("PL_INDUS_VENDOHM", "PL_INDUS_ENERGY_PRICE", "PL_ROBUSTIFY_HOURLY")


def compute_expected_prices(extracts):
    hours = {}
    for _, rows in sorted(extracts, key=lambda extract: extract[0]):
        periods = {}
        for curve, period, price in rows:
            periods.setdefault((curve, period.replace(minute=0)), {})[period] = price
        hours |= periods
    return sorted((curve, *row) for (curve, _), periods in hours.items() for row in periods.items())


@pytest.mark.long
@pytest.mark.parametrize("seed", range(6))
def test_prices_match_model_and_robustify_matches_its_view(project, seed):
    def land_lines(feed, extracted_at, header, lines):
        path = project.write_input(f"{random.random()}.csv", "\n".join([",".join(header), *lines]))
        project.run_loaders("file", feed, path, "--as-of", extracted_at.isoformat())

    def read_robustify(name):
        return project.query_rows(f"SELECT * FROM DM.{name} ORDER BY curve_id, period_start", "robustify")

    random, extracts = Random(seed), []
    for step in range(6):
        for _ in range(random.randint(0, 2)):
            rows = [(random.choice("12"), random.choice(PERIODS), random.randrange(99)) for _ in range(5)]
            extracts.append((extracted_at := START + timedelta(days=random.randrange(4)), rows))
            land_lines(
                "energy_prices", extracted_at, PRICE_HEADER, ["spot,{},{},{},,".format(*row) for row in rows]
            )
        if random.random() < 0.7:
            curves = [f"{curve},{random.choice('ab')},,,,,," for curve in random.sample("123", 2)]
            land_lines("vendohm_spot", START + timedelta(days=step // 2 * 2), CURVE_HEADER, curves)
        for plan in PLANS:
            project.run_deploy("run", plan)
        prices = project.query_rows("SELECT curve_id, period_start, price FROM DM.FACT_energy_price_data")
        assert sorted(prices) == compute_expected_prices(extracts)
        assert read_robustify("FACT_energy_price_hourly") == read_robustify("V_FACT_energy_price_hourly")
    before = read_robustify("FACT_energy_price_hourly")
    for plan in PLANS:
        project.run_deploy("run", plan, "--reload")
    assert read_robustify("FACT_energy_price_hourly") == before
