import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

from data_ocean.errors import OceanError
from loaders import export
from sandbox.samples.business import SHIPMENT_HEADER, generate_extractions
from tests.integration.business.helpers import query_logged_errors, read_bucket_objects
from warehouse import runs

ODS = "ODS.ODS_BWH_0000_0000_F1000_F_W_CO_MVSDTR01_0010"
NAME = "CO2_Emission/Final/{}_TALEND_LOCAL_CO2_BW_QRY_MVSDTR01_0010.xlsx"
MAY = ("bw", "bw_shipments", "--from", "202405", "--to", "202405")


def load_workbook(project, month="202405"):
    return openpyxl.load_workbook(
        io.BytesIO(read_bucket_objects(project, "sustainability")[NAME.format(month)])
    )


def read_records(book):
    rows = [list(sheet.values) for sheet in book]
    return [dict(zip(header, row, strict=True)) for header, *body in rows for row in body]


def write_shipments(project, *rows):
    lines = [",".join(SHIPMENT_HEADER), *(f"{row},Road,Lyon,Milan,1200.5,450,99.90-,EUR" for row in rows)]
    return project.write_input("shipments.csv", "\n".join(lines))


def test_workbook_matches_ods_across_query_pages_and_sheets(project, xtract, monkeypatch):
    monkeypatch.setattr(export, "PAGE_ROWS", 25)
    monkeypatch.setattr(export, "MAX_SHEET_ROWS", 41)
    xtract.extractions = generate_extractions("LOCAL", 0, 7)
    project.run_loaders(*MAY)
    xtract.extractions = generate_extractions("LOCAL", 0, 100)
    assert NAME.format("202405") in project.run_loaders(*MAY, "--run").stdout
    book = load_workbook(project)
    rows = read_records(book)
    [execution] = {row["meta_execution_id"] for row in rows}
    sql = (
        f"SELECT COUNT(*), SUM(cost), SUM(gross_weight_kg) FROM {ODS} WHERE meta_execution_id = '{execution}'"
    )
    sums = (sum(Decimal(str(row[name])) for row in rows) for name in ("cost", "gross_weight_kg"))
    assert project.query_rows(sql, "sustainability") == [(len(rows), *sums)]
    assert [sheet.max_row for sheet in book] == [41, 41, 21]


def test_strings_stay_strings_and_each_month_gets_a_workbook(project):
    url = "https://carrier.invalid/" + "x" * 2100
    file = write_shipments(
        project, "202405,123456789012345678,000123,=1+1", f"05.2024,2,1,{url}", "202406,3,1,{=A1}"
    )
    project.run_loaders("file", "bw_shipments", file, "--run")
    _, first, second = load_workbook(project).active.rows
    assert [(cell.value, cell.data_type) for cell in (*first[:4], first[9], second[3])] == [
        ("202405", "s"),
        ("123456789012345678", "s"),
        ("000123", "s"),
        ("=1+1", "s"),
        (-99.9, "n"),
        (url, "s"),
    ]
    assert [row["carrier"] for row in read_records(load_workbook(project, "202406"))] == ["{=A1}"]


def test_rerun_writes_only_missing_or_outdated_workbooks(project):
    bucket = project.warehouse.get_bucket("sustainability")
    project.run_loaders(
        "file", "bw_shipments", write_shipments(project, "202405,1,1,old", "202406,2,1,kept"), "--run"
    )
    project.run_loaders("file", "bw_shipments", write_shipments(project, "202405,1,1,new"))
    project.run_deploy("run", "PL_GSC_CO2Emission_Shipment")
    july = write_shipments(project, "202407,3,1,other")
    assert project.run_loaders("file", "bw_shipments", july, "--run").stdout.count("wrote") == 2
    assert [row["carrier"] for row in read_records(load_workbook(project))] == ["new"]

    bucket.move(bucket.list("CO2_Emission/Final")[0], "elsewhere.xlsx")
    bucket.put(NAME.format("202406"), b"damaged", replace=True)
    assert project.run_loaders("file", "bw_shipments", july, "--run").stdout.count("wrote") == 2
    assert [row["carrier"] for row in read_records(load_workbook(project, "202406"))] == ["kept"]
    assert "wrote" not in project.run_loaders("file", "bw_shipments", july, "--run").stdout


def test_cell_over_excel_limit_fails_its_month_and_is_logged(project):
    file = write_shipments(project, f"202405,1,1,{'x' * 32_768}", "202406,2,1,fine")
    project.run_loaders("file", "bw_shipments", file, "--run", exit_code=1)
    assert [name for name in read_bucket_objects(project, "sustainability") if "Final" in name] == [
        NAME.format("202406")
    ]
    [logged] = query_logged_errors(project, "sustainability")
    assert "carrier of row 1 is over Excel's limit" in logged


@pytest.mark.parametrize("lost_runs", [2, 9])
def test_export_waits_for_a_concurrent_run_or_fails(project, monkeypatch, http_retry_delays, lost_runs):
    def run_pipeline_unless_locked(warehouse, plan, *arguments, run=runs.run_pipeline):
        return (
            runs.PipelineResult(plan, [], None)
            if len(http_retry_delays) < lost_runs
            else run(warehouse, plan, *arguments)
        )

    for module in runs, export:
        monkeypatch.setattr(module, "run_pipeline", run_pipeline_unless_locked)
    is_late = lost_runs == 9
    project.run_loaders(
        "file", "bw_shipments", write_shipments(project, "202405,1,1,a"), "--run", exit_code=int(is_late)
    )
    assert (NAME.format("202405") in read_bucket_objects(project, "sustainability")) != is_late
    assert len(query_logged_errors(project, "sustainability")) == is_late


def test_write_workbook_maps_each_type_to_an_excel_cell(tmp_path):
    values = [Decimal("123456789012345678.000000000"), 10**17, float("nan"), date(2024, 1, 31), True, None, 0]
    export.write_workbook(tmp_path / "a.xlsx", [list("abcdefgh"), [*values, "<r>&</r>"]], "batch")
    _, (*row, markup) = openpyxl.load_workbook(tmp_path / "a.xlsx").active.values
    assert row == ["123456789012345678", "100000000000000000", "NaN", datetime(2024, 1, 31), True, None, 0]
    assert markup == "<r>&</r>"
    with pytest.raises(OceanError, match="a of row 1"):
        export.write_workbook(tmp_path / "b.xlsx", [["a"], ["x" * 32_768]], "batch")
