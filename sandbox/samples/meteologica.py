"""Meteologica's files, with synthetic day-ahead prices."""

import math
import os
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from pathlib import Path
from statistics import fmean
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("Europe/Paris")  # All four markets have this offset.
TIME_HEADERS = (
    "From yyyy-mm-dd hh:mm,UTC offset from (UTC+/-hhmm),To yyyy-mm-dd hh:mm,UTC offset to (UTC+/-hhmm)"
)
MEMBERS = tuple(f"ENS{member:02}" for member in range(51))

# By country: the mean price, and the solar dip at noon, in EUR/MWh.
MARKETS = {"France": (72, 30), "Italy": (112, 28), "Germany": (88, 52), "Spain": (68, 58)}


@dataclass(frozen=True)
class SampleFile:
    name: str
    text: str
    issued_at: datetime

    def write(self, directory: Path) -> Path:
        """Write the file as if it had been uploaded when it was issued, and at least an hour ago."""
        path = directory / self.name
        directory.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_bytes() != self.text.encode():
            path.write_bytes(self.text.encode())
            uploaded = min(self.issued_at, datetime.now(UTC) - timedelta(hours=1)).timestamp()
            os.utime(path, (uploaded, uploaded))
        return path


def generate_forecast(
    country: str, issued_at: datetime, *, days: int = 15, minutes: int = 60, first_day: date | None = None
) -> SampleFile:
    """Return an issue that covers `days` local days, by default from the day after it."""
    periods = _list_period_bounds(first_day or issued_at.date() + timedelta(days=1), days, minutes)
    prices = _predict_prices(country, issued_at, periods, "forecast")
    return _build_file(country, "Forecast_Meteologica", issued_at, periods, {"forecast": prices})


def generate_ensemble(country: str, issued_at: datetime, *, days: int = 2) -> SampleFile:
    periods = _list_period_bounds(issued_at.date() + timedelta(days=1), days, 60)
    members = {member: _predict_prices(country, issued_at, periods, member) for member in MEMBERS}
    summaries: dict[str, Callable[[Sequence[float]], float]] = {"Average": fmean, "Bottom": min, "Top": max}
    by_period = list(zip(*members.values(), strict=True))
    series = {name: list(map(summary, by_period)) for name, summary in summaries.items()} | members
    return _build_file(country, "Forecast_ECMWF-ENS", issued_at, periods, series)


def generate_observation(country: str, issued_at: datetime) -> SampleFile:
    """Return the observed prices of the day before `issued_at`."""
    periods = _list_period_bounds(issued_at.date() - timedelta(days=1), 1, 60)
    prices = [_compute_price(country, start) for start in periods[:-1]]
    return _build_file(country, "Observation", issued_at, periods, {"observation": prices})


def write_month(directory: Path, today: date, *, issues: int = 30, days: int = 7) -> list[Path]:
    """Write the files that the server has on `today`, and return their paths.

    Each country has a daily issue up to today's, and France one more that spans the last DST transition.
    Spain has a few ensembles and observations. One price of Italy's oldest issue is not a number.
    """
    issue_times = [_get_issue_time(today - timedelta(days=age)) for age in range(issues)]
    files = [
        generate_forecast(country, issued_at, days=days) for country in MARKETS for issued_at in issue_times
    ]
    files += [
        generate("Spain", issued_at)
        for generate in (generate_ensemble, generate_observation)
        for issued_at in issue_times[:3]
    ]
    transition_issue_time = _get_issue_time(find_last_dst_transition(today) - timedelta(days=1))
    files.append(generate_forecast("France", transition_issue_time + timedelta(hours=6), days=2))
    invalid_file = generate_forecast("Italy", issue_times[-1], days=days)
    lines = invalid_file.text.splitlines(keepends=True)
    lines[19] = lines[19].rpartition(",")[0] + ",#VALUE!\n"
    files[files.index(invalid_file)] = replace(invalid_file, text="".join(lines))
    return [file.write(directory) for file in files]


def find_last_dst_transition(day: date) -> date:
    while len(_list_period_bounds(day, 1, 60)) == 25:
        day -= timedelta(days=1)
    return day


def _get_issue_time(day: date) -> datetime:
    return datetime.combine(day, time(5, 33), UTC)


def _list_period_bounds(first_day: date, days: int, minutes: int) -> list[datetime]:
    """Return the start of each period and the end of the last, in UTC."""
    start, end = (
        datetime.combine(day, time(), ZONE).astimezone(UTC)
        for day in (first_day, first_day + timedelta(days))
    )
    step = timedelta(minutes=minutes)
    return [start + step * period for period in range((end - start) // step + 1)]


@cache
def _compute_price(country: str, instant: datetime) -> float:
    """Model morning and evening peaks, a solar dip, and weekend, season and weather factors."""
    mean, solar = MARKETS[country]
    local = instant.astimezone(ZONE)
    hour, weather = local.hour + local.minute / 60, random.Random(f"{country} {local.date()}")
    winter = math.cos((local.timetuple().tm_yday - 15) / 365 * math.tau)

    def compute_peak(peak: float, width: float) -> float:
        return math.exp(-(((hour - peak) / width) ** 2))

    level = mean * (1 + 0.2 * winter) * (0.82 if local.weekday() > 4 else 1) * weather.uniform(0.85, 1.15)
    shape = 1 + 0.25 * compute_peak(8, 1.8) + 0.45 * compute_peak(19.5, 2.2) - 0.22 * compute_peak(3.5, 2.8)
    return level * shape - solar * (1 - 0.55 * winter) * weather.uniform(0.5, 1.2) * compute_peak(13.5, 2.8)


def _predict_prices(
    country: str, issued_at: datetime, periods: Sequence[datetime], series: str
) -> list[float]:
    """Add an autoregressive error, which grows with the forecast horizon."""
    noise, error, prices = random.Random(f"{country} {issued_at} {series}"), 0.0, []
    for start in periods[:-1]:
        error = 0.98 * error + noise.uniform(-2, 2)
        prices.append(_compute_price(country, start) + error)
    return prices


@cache
def _format_local_time(instant: datetime) -> str:
    return f"{instant.astimezone(ZONE):%Y-%m-%d %H:%M,UTC%z}"


def _build_file(
    country: str,
    product: str,
    issued_at: datetime,
    periods: Sequence[datetime],
    series: dict[str, list[float]],
) -> SampleFile:
    rows = [
        f"{_format_local_time(start)},{_format_local_time(end)},"
        f"{','.join(f'{price:.2f}' for price in prices)}\n"
        for start, end, *prices in zip(periods, periods[1:], *series.values(), strict=False)
    ]
    preamble = (
        f"Content name: {country} power price {product.partition('_')[0].lower()}\n"
        f"Unit: EUR/MWh\nTime zone: CET\nIssue date: {issued_at:%Y-%m-%d %H:%M:%S} UTC\n\n"
        f"{TIME_HEADERS},{','.join(series)}\n"
    )
    name = f"{country}_PowerPrice_{product}_Total_Hourly_{issued_at:%Y%m%d%H%M}.csv"
    return SampleFile(name, preamble + "".join(rows), issued_at)
