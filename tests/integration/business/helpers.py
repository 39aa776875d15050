"""Queries that the tests of several business pipelines share."""

import gzip


def read_bucket_objects(project, domain):
    """Return every object of a domain's bucket, decompressed, by name."""
    directory = project.home / "buckets" / project.warehouse.environment.buckets[domain]
    contents = {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }
    return {name: gzip.decompress(data) if name.endswith(".gz") else data for name, data in contents.items()}


def count_batches(project, domain):
    return project.query_rows("SELECT COUNT(DISTINCT batch_id) FROM STG.batches", domain)[0][0]


def query_logged_errors(project, domain):
    return [
        message
        for (message,) in project.query_rows(
            "SELECT message FROM STG.log_tables WHERE meta_status = 'ERROR'", domain
        )
    ]


def query_watermark(project, name):
    sql = "SELECT meta_file_name, UNIX_SECONDS(meta_last_process_date) FROM STG.incremental_loading"
    return dict(project.query_rows(sql, "dt"))[name]


def set_watermark(project, name, seconds):
    project.query_rows(
        f"UPDATE STG.incremental_loading SET meta_last_process_date = TIMESTAMP_SECONDS({seconds}) "
        f"WHERE meta_file_name = '{name}'",
        "dt",
    )
