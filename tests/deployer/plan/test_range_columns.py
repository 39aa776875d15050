def test_range_column_is_applied_checked_and_printed(project):
    project.write_table("t", "(period RANGE<DATE>, shifts ARRAY<STRUCT<shift RANGE<TIMESTAMP>>>)")
    project.write_view("v", "SELECT period, RANGE_START(period) AS first_day FROM DM.t")
    project.write_procedure("p", "INSERT DM.t (period) VALUES (RANGE<DATE> '[2024-01-01, UNBOUNDED)');")
    project.apply_changes()
    project.run_deploy("check")
    assert project.query_records("CALL DM.p(); SELECT * FROM DM.v") == [
        {"period": {"start": "2024-01-01", "end": None}, "first_day": "2024-01-01"}
    ]
