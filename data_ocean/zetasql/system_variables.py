"""The types of BigQuery's system variables. Importing this module does not load ZetaSQL."""

from data_ocean.googlesql.types import parse_type

_NAMES_BY_TYPE = {
    "STRING": """
        current_job_id dataset_id dataset_project_id last_job_id location project_id query_label reservation
        session_id time_zone script.job_id error.message error.statement_text error.formatted_stack_trace
    """,
    "INT64": "row_count script.bytes_billed script.bytes_processed script.num_child_jobs script.slot_ms",
    "TIMESTAMP": "script.creation_time",
    "ARRAY<STRUCT<line INT64, column INT64, filename STRING, location STRING>>": "error.stack_trace",
}
SYSTEM_VARIABLE_TYPES = {
    name: parse_type(data_type) for data_type, names in _NAMES_BY_TYPE.items() for name in names.split()
}
