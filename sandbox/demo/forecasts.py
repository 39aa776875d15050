"""Meteologica's forecasts, from an SFTP server to tomorrow's prices."""

from datetime import timedelta

from sandbox.demo.context import DemoContext
from sandbox.samples.meteologica import write_month
from sandbox.sftp import serve_sftp

_TOMORROW_QUERY = """
  SELECT country, ROUND(AVG(price), 2) AS mean, MIN(price) AS lowest, MAX(price) AS highest, unit
  FROM DM.V_FACT_energy_price_forecast_latest
  WHERE DATE(period_start, 'Europe/Paris') = DATE_ADD(CURRENT_DATE('Europe/Paris'), INTERVAL 1 DAY)
  GROUP BY country, unit ORDER BY country"""


def run_scenario(demo: DemoContext) -> None:
    demo.print_heading("Meteologica: a month of forecasts on an SFTP server, one of them with a bad cell")
    directory = demo.directory / "meteologica"
    write_month(directory, demo.today - timedelta(days=1))  # Today's issue time may be in the future.
    demo.export_variables(**demo.start_server(serve_sftp(directory)).get_variables("meteologica"))
    demo.run_command("loaders", "meteologica", "--run")
    demo.print_heading("Tomorrow's prices")
    demo.run_command("deploy", "sql", _TOMORROW_QUERY)
