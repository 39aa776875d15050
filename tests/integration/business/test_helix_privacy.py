from itertools import chain, product
from urllib.parse import quote

import pytest

from data_ocean.errors import UsageError
from loaders.sources.helix_api import parse_condition
from sandbox.qualification import QualificationParser
from tests.integration.business.helpers import query_logged_errors, read_bucket_objects

PRIVATE = "grievance"


def dump_output_and_storage(project, output):
    """Return `output` with the content of every bucket object and table, as one string."""
    relations = project.warehouse.read_catalog(project.warehouse.environment.get_project("dt")).relations
    tables = [name for name in relations if not name.name.startswith(("V_", "lock_"))]
    return repr(
        [
            output,
            read_bucket_objects(project, "dt"),
            [project.query_rows(f"SELECT * FROM {name.sql}") for name in tables],
        ]
    )


def query_summaries(project):
    return project.query_rows("SELECT id, summary FROM DM.FACT_helix_case_itsm ORDER BY id", "dt")


def test_masked_api_field_is_never_printed_or_stored(project, helix):
    helix.forms["com.bmc.dsm.case-lib:Case"].save_tickets(
        ("CASE-1", 1_709_287_200, None, "New", "Low", f"A {PRIVATE}", "People"),
        ("CASE-2", 1_709_287_200, None, "New", "Low", None, "People"),
        ("#N/A", 1_709_287_200, None, "Rejected", "Low", f"Another {PRIVATE}", "People"),
    )
    dump = dump_output_and_storage(project, project.run_loaders("helix", "--run", "--debug").output)
    assert query_summaries(project) == [("CASE-1", "***"), ("CASE-2", None)]
    assert "Rejected" in dump
    assert PRIVATE not in dump


def test_masked_file_field_is_never_stored_even_from_a_malformed_row(project):
    file = project.write_input(
        "cases.csv",
        "id,modified_at,submitted_at,status,priority,summary,assigned_group,notes\n"
        f"CASE-1,2024-03-01 10:00:00,,New,Low,{PRIVATE},People,{PRIVATE}\n"
        f"CASE-2,2024-03-01 10:00:00,soon,New,Low,{PRIVATE},People,\n"
        f"CASE-3,2024-03-01 10:00:00,,New,Low,unquoted, {PRIVATE},People,x\n"
        "CASE-4,2024-03-01 10:00:00,,New,Low,first line\n"
        f"{PRIVATE} on a second line,People,\n"
        f"{PRIVATE} on a third,2024-03-01 was the meeting,,,,,\n"
        f"CASE-5,2024-03-01 10:00:00,,New,Low,unquoted,{PRIVATE},People,\n",
    )
    output = project.run_loaders("file", "helix_case_itsm", file, "--run", exit_code=1).output
    [(held,)] = project.query_rows("SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'", "dt")
    dump = dump_output_and_storage(project, output + project.run_deploy("release", held).output)
    assert query_summaries(project) == [("CASE-1", "***")]
    assert project.query_rows("SELECT line FROM STG.rejected_rows ORDER BY line", "dt") == [
        (3,),
        (4,),
        (5,),
        (6,),
        (7,),
        (8,),
    ]
    assert PRIVATE not in dump


def test_error_does_not_quote_a_ticket_mistaken_for_the_header(project):
    file = project.write_input("cases.csv", f"CASE-1,2024-03-01 10:00:00,,Status,Low,{PRIVATE},People\n")
    output = (
        project.run_loaders("file", "helix_case_itsm", file, exit_code=1).output
        + query_logged_errors(project, "dt")[0]
    )
    assert "lacks 'Display ID'" in output
    assert PRIVATE not in output


def test_masked_timestamp_is_emptied_and_its_row_loads(project):
    project.edit_file("config/feeds/helix_case_itsm.toml", '["summary"]', '["submitted_at"]')
    file = project.write_input(
        "cases.csv",
        "id,modified_at,submitted_at,status,priority,summary,assigned_group\n"
        "CASE-1,2024-03-01T10:00:00.000+0000,1999-01-01 10:00:00,New,Low,Badge,People\n",
    )
    project.run_loaders("file", "helix_case_itsm", file)
    clean, archived = sorted(read_bucket_objects(project, "dt").values(), reverse=True)
    assert b"+0000,,New,Low,Badge" in clean
    assert b"+0000,,New,Low,Badge" in archived


@pytest.mark.parametrize(
    ("setting", "message"),
    [('mask = ["sumary"]', "Did you mean summary?"), ('masks = ["summary"]', "Did you mean mask?")],
)
def test_misspelled_mask_option_stores_nothing(project, helix, setting, message):
    project.edit_file("config/feeds/helix_case_itsm.toml", 'mask = ["summary"]', setting)
    assert message in project.run_loaders("helix", "helix_case_itsm", exit_code=1).stderr
    assert (
        message
        in project.run_loaders(
            "file", "helix_case_itsm", project.write_input("a.csv", "id"), exit_code=1
        ).stderr
    )
    assert read_bucket_objects(project, "dt") == {}


@pytest.mark.parametrize(
    ("argument", "condition"),
    [
        ("%20and%20Status=%22Closed%22", 'Status="Closed"'),
        ("%20and%20'Status'=\"Closed\"", "'Status'=\"Closed\""),
        (" and 'Status'=\"Closed\"", "'Status'=\"Closed\""),
        ('\'Summary\' LIKE "%20 :) ""it\'s"""', '\'Summary\' LIKE "%20 :) ""it\'s"""'),
        ("'Cost (EUR)' != $NULL$", "'Cost (EUR)' != $NULL$"),
        ('Android="yes"', 'Android="yes"'),
    ],
)
def test_parse_condition_accepts_plain_and_url_encoded_forms(argument, condition):
    assert parse_condition(argument) == condition


@pytest.mark.parametrize(
    "argument",
    [
        'a="1") OR (a="2"',
        "a=%221%22%29%20OR%20%28a=%222%22",
        '(a="1"',
        'a="1',
        'a="\\") OR (a=\\""',
        'or a="1"',
        " ",
    ],
)
def test_parse_condition_rejects_unbalanced_or_widening_input(argument):
    with pytest.raises(UsageError, match="--where"):
        parse_condition(argument)


def test_accepted_condition_never_widens_the_query():
    """Try every sequence of up to five fragments. Some that would widen the query must be among them."""
    fragments = ['a="1"', "(", ")", ") OR (", " OR ", " AND ", '"', "'"]
    accepted_count = rejected_widening_count = 0
    for text in map("".join, chain.from_iterable(product(fragments, repeat=count) for count in range(1, 6))):
        for argument in (text, quote(text)):
            try:
                condition = parse_condition(argument)
            except UsageError:
                rejected_widening_count += matches_excluded_entry(text) is True
                continue
            result = matches_excluded_entry(condition)
            assert not result, argument
            accepted_count += result is False
    assert accepted_count >= 20 and rejected_widening_count >= 20


def matches_excluded_entry(condition):
    """Return whether `condition` selects an entry that the loader's filter excludes, or None if invalid."""
    try:
        return QualificationParser(f'a="2" AND ({condition})', ["a"], "").parse().matches({"a": "1"})
    except ValueError:
        return None


@pytest.mark.parametrize(
    "row",
    [
        f"Low,Leave request, {PRIVATE}",
        f'"Low",Leave request, {PRIVATE}',
        f"{PRIVATE},People",
        f"Low,Leave,{PRIVATE},People",
        f'"Low,{PRIVATE}\nsecond line",x,People',
    ],
    ids=["split summary", "split summary after a quote", "short", "long", "stray quote"],
)
def test_misaligned_row_is_rejected_and_fully_masked(project, row):
    text = (
        "id,modified_at,submitted_at,status,priority,summary,assigned_group\n"
        f"CASE-1,2024-03-01 10:00,,New,Low,{PRIVATE},People\n"
        f"CASE-2,2024-03-01 10:00,,New,{row}\n"
    )
    output = project.land_file("helix_case_itsm", text, "--run").output
    assert query_summaries(project) == [("CASE-1", "***")]
    assert project.query_rows("SELECT line FROM STG.rejected_rows", "dt") == [(3,)]
    assert PRIVATE not in dump_output_and_storage(project, output)
