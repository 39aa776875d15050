"""Runs every case on the embedded engine, or on the emulator at an address, and prints their row counts."""

import json
import sys
from pathlib import Path

if sys.argv[2:]:
    from google.api_core.exceptions import GoogleAPICallError as QueryError
    from google.auth.credentials import AnonymousCredentials
    from google.cloud import bigquery

    project = "bench"
    client = bigquery.Client(project, AnonymousCredentials(), client_options={"api_endpoint": sys.argv[2]})

    def run_query(sql):
        return list(client.query_and_wait(sql, retry=None, job_retry=None))
else:
    from warehouse import WarehouseError as QueryError
    from warehouse import connect

    warehouse = connect("local")
    project = warehouse.environment.get_project(None)

    def run_query(sql):
        return warehouse.query(sql).rows


def count_result_rows(case, dataset):
    scripts = (f"CREATE SCHEMA `{dataset}`", case.get("setup"), case["query"])
    try:
        return [len(run_query(sql.replace("${DATASET}", dataset))) for sql in scripts if sql][-1]
    except (QueryError, ValueError, TypeError):
        return None


cases = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
print(json.dumps([count_result_rows(case, f"{project}.case_{index}") for index, case in enumerate(cases)]))
