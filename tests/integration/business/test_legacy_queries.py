"""The queries of the Talend runbooks, as they are written there."""

from datetime import UTC, datetime

from sandbox.samples import business as samples

MARKETING_LOG = """
select job.job_name, job.meta_start_date, job.meta_execution_id, logs.meta_run_id, logs.meta_source_system, logs.meta_step, logs.meta_status, logs.meta_num_lines, logs.meta_error_lines from STG.log_tables logs join STG.run_jobs job on logs.meta_run_id = job.meta_run_id
where  logs.meta_run_id in (SELECT meta_run_id FROM STG.run_jobs order by meta_start_date desc limit 1000)
and job_name in ('F001_QVBW_QRY_MVSDSO57_0002_to_ODS','F020_SFC_case_customer_complaint_to_ODS')
and meta_start_date >  DATE_SUB(CURRENT_TIMESTAMP(), INTERVAL 32 DAY)
order by job.meta_start_date desc
"""  # noqa: E501
LAST_LOADING = """
select * from STG.incremental_loading
where meta_file_name in ('HELIX_CASE_ITSM','HELIX_INCIDENT','HELIX_SERVICE_REQ','HELIX_WORKORDER','KADISKA_RUM')
order by meta_file_name
"""  # noqa: E501
DT_LOG = """
select job.job_name, job.meta_start_date, logs.meta_run_id, logs.meta_source_system, logs.meta_step, logs.meta_status, logs.meta_num_lines, logs.meta_error_lines from STG.log_tables logs join STG.run_jobs job on logs.meta_run_id = job.meta_run_id
where  logs.meta_run_id in (SELECT meta_run_id FROM STG.run_jobs order by meta_start_date desc limit 100)
and (job_name like '%Helix%' or job_name like '%Kadiska%' or job_name like '%HLX%')
and (meta_step = 'ODS to DM' or meta_step = 'Bucket to Staging')
and meta_start_date >  DATE_SUB(CURRENT_TIMESTAMP(), INTERVAL 1 DAY)
order by meta_start_date desc
"""  # noqa: E501


def test_marketing_log_query_shows_each_step_of_both_flows(project, xtract, salesforce):
    xtract.extractions = samples.generate_extractions("LOCAL", 3, 0)
    salesforce.cases = samples.generate_cases(
        4, datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 2, 1, tzinfo=UTC)
    )
    project.run_loaders("bw", "bw_deliveries", "--run")
    project.run_loaders("salesforce", "--run")
    assert sorted((row[0][:4], *row[4:]) for row in project.query_rows(MARKETING_LOG, "marketing")) == [
        (job, system, step, "OK", rows, 0)
        for job, system, rows in (("F001", "BWH", 6), ("F020", "SFC", 4))
        for step in ("Bucket to Staging", "Source to Bucket", "Staging to ODS")
    ]


def test_dt_queries_show_the_watermarks_and_loads(project, helix, kadiska):
    hour = int(datetime.now(UTC).timestamp()) // 3600 * 3600 - 3600
    helix.forms["HPD:Help Desk"].tickets = samples.Tickets("INC", 5, hour, hour + 60)
    kadiska.events = list(samples.generate_page_views(hour, 1))
    project.run_loaders("helix", "--run")
    project.run_loaders("kadiska", "--run")
    assert [(name, bool(time)) for name, time, *_ in project.query_rows(LAST_LOADING, "dt")] == [
        ("HELIX_CASE_ITSM", False),
        ("HELIX_INCIDENT", True),
        ("HELIX_SERVICE_REQ", False),
        ("HELIX_WORKORDER", False),
        ("KADISKA_RUM", True),
    ]
    assert [(row[0], row[4], row[6]) for row in project.query_rows(DT_LOG, "dt")] == [
        ("J005_ODS_TO_DM_FACT_Kadiska_rum", "ODS to DM", 1),
        ("F005_Kadiska_rum_to_ODS", "Bucket to Staging", 1),
        ("J001_ODS_TO_DM_FACT_Helix_incident", "ODS to DM", 5),
        ("F001_Helix_incident_to_ODS", "Bucket to Staging", 5),
    ]
