"""A feed takes one product, although the vendor's other products have the same layout."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from sandbox.samples.meteologica import generate_forecast
from sandbox.sftp import serve_sftp

ISSUED_AT = datetime(2024, 6, 3, 5, 33, tzinfo=UTC)
NORD, SICI = (f"Italy_PowerPrice_Forecast_Meteologica_{zone}_Hourly_" for zone in ("NORD", "SICI"))


@pytest.fixture
def server(project, monkeypatch):
    with serve_sftp(project.temp_directory) as fake_server:
        for name, value in fake_server.get_variables("meteologica").items():
            monkeypatch.setenv(name, value)
        yield fake_server


def write_product(project, name, price, *, content_name="Power price", unit="EUR/MWh", day=0, minutes=60):
    """Write a forecast whose every value is `price`. A `name` that ends in _ gets the vendor's timestamp."""
    issued_at = ISSUED_AT + timedelta(days=day)
    lines = generate_forecast("France", issued_at, days=1, minutes=minutes).text.splitlines()
    lines[:2] = f"Content name: {content_name}", f"Unit: {unit}"
    lines[6:] = (f"{line.rpartition(',')[0]},{price}" for line in lines[6:])
    suffix = f"{issued_at:%Y%m%d%H%M}.csv" if name.endswith("_") else ""
    path = project.write_input(name + suffix, "\n".join(lines) + "\n")
    os.utime(path, (issued_at.timestamp(),) * 2)
    return path


def query_prices(project):
    return project.query_column("SELECT DISTINCT price FROM DM.FACT_energy_price_forecast ORDER BY price")


def test_demand_and_wind_files_on_the_server_are_not_downloaded(project, server):
    price = write_product(project, "France_PowerPrice_Forecast_Meteologica_Total_Hourly_", 71)
    write_product(project, "France_PowerDemand_Forecast_Meteologica_Total_Hourly_", 61200, unit="MW")
    write_product(project, "France_wind_20240603.csv", 8400, unit="MW")
    assert project.run_loaders("meteologica", "--run").stderr == ""
    assert (query_prices(project), server.downloads) == ([71], [price.name])


@pytest.mark.parametrize(
    ("product", "message"),
    [
        ({"unit": "MW"}, "its unit 'MW' does not match options.unit"),
        ({"unit": "", "content_name": "France wind power"}, "'France wind power' matches options.ignore"),
    ],
)
@pytest.mark.parametrize("route", ["file", "meteologica"])
def test_other_quantity_fails_by_its_content(project, server, route, product, message):
    write_product(project, "France_a.csv", 71)
    write_product(project, "France_b.csv", 8400, day=1, **product)
    paths = [project.temp_directory] if route == "file" else []
    error = project.run_loaders(route, "meteologica_france", *paths, "--run", exit_code=1).stderr
    assert "France_b.csv" in error and message in error
    assert query_prices(project) == [71]


def test_two_zones_on_the_server_fail_until_the_feed_selects_one(project, server):
    nord, sici = write_product(project, NORD, 120), write_product(project, SICI, 150)
    error = project.run_loaders("meteologica", "meteologica_italy", "--run", exit_code=1).stderr
    assert f"several products: {nord.name}, {sici.name}" in error
    assert (query_prices(project), server.downloads) == ([], [])
    project.edit_file("config/feeds/meteologica_italy.toml", "*Italy*.csv", "*Italy*SICI*.csv")
    project.run_loaders("meteologica", "meteologica_italy", "--run")
    assert query_prices(project) == [150]


def test_new_zone_is_reported_while_the_current_one_keeps_loading(project, server):
    write_product(project, NORD, 120)
    project.run_loaders("meteologica", "meteologica_italy")
    write_product(project, NORD, 121, day=1)
    sici = write_product(project, SICI, 150, day=2)
    assert sici.name in project.run_loaders("meteologica", "meteologica_italy", "--run", exit_code=1).stderr
    error = project.run_loaders("file", "meteologica_italy", sici, exit_code=1).stderr
    assert f"its product is {SICI[:-1]}, but the feed's is {NORD[:-1]}" in error
    assert query_prices(project) == [120, 121]

    project.edit_file("config/feeds/meteologica_italy.toml", "*Italy*.csv", "*Italy*SICI*.csv")
    project.run_loaders("meteologica", "meteologica_italy", "--run")
    assert query_prices(project) == [120, 121, 150]


@pytest.mark.parametrize("product", [{"content_name": "Power price SICI"}, {"minutes": 15}])
def test_second_product_of_an_issue_fails_in_the_same_run_and_in_later_ones(project, server, product):
    for day in (0, 1):
        write_product(project, f"Italy_a{day}.csv", 120, day=day)
        write_product(project, f"Italy_b{day}.csv", 150, day=day, **product)
    # The first product's batches are in this run, then pending, then in ODS.
    for options in ([], ["--run"], ["--run"]):
        error = project.run_loaders("meteologica", "meteologica_italy", *options, exit_code=1).stderr
        assert "Italy_a0.csv has the same issue date" in error and "Italy_a1.csv has the same" in error
    assert query_prices(project) == [120]


def test_correction_under_another_name_replaces_its_issue(project):
    project.run_loaders("file", "meteologica_italy", write_product(project, NORD, 120), "--run")
    project.run_loaders("file", "meteologica_italy", write_product(project, "fixed.csv", 121), "--run")
    assert query_prices(project) == [121]


def test_each_feed_searches_only_its_own_directory(project, server):
    for day in (0, 1):
        write_product(project, f"2024060{day}/Europe/FR/Price/France_{day}.csv", 70 + day, day=day)
    write_product(project, "20240600/Europe/FR/Capture/France_9.csv", 55, day=9)
    project.edit_file(
        "config/feeds/meteologica_france.toml", "[options]", '[options]\ndirectory = "*/Europe/FR/Price"'
    )
    project.edit_file("config/feeds/meteologica_italy.toml", "[options]", '[options]\ndirectory = "IT"')
    result = project.run_loaders(
        "meteologica", "meteologica_italy", "meteologica_france", "--run", exit_code=1
    )
    [error] = result.stderr.splitlines()
    assert "meteologica_italy" in error and "list the directory /IT" in error
    assert query_prices(project) == [70, 71]


def test_unmatched_product_is_opened_once_per_run(project, server):
    for day in range(3):
        write_product(project, "Portugal_PowerPrice_Forecast_Meteologica_Total_Hourly_", 60, day=day)
    assert "no feed takes Portugal_" in project.run_loaders("meteologica").stderr
    assert len(server.downloads) == 1
