"""Help, suggestions and completion, for every command of both programs."""

import re
import shlex

import click
import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

from deployer.cli import main as deploy
from loaders.cli import main as loaders
from tests.support import ROOT

PROGRAMS = {"deploy": deploy, "loaders": loaders}
COMMANDS = [(program, name) for program, main in PROGRAMS.items() for name in main.summaries]
GLOBAL_OPTIONS = ("--env", "-C", "--debug")


def load_command(program, name):
    return PROGRAMS[program].get_command(click.Context(PROGRAMS[program]), name)


def list_options(command):
    return [parameter for parameter in command.params if isinstance(parameter, click.Option)]


def extract_command_reference(manual, command_line):
    """Return the parts of `manual` that document one command, such as "deploy plan".

    These are its table row, the prose of that row's section, and the sections that the row links to.
    """
    sections = {}
    for section in re.split(r"(?m)^#{2,} ", manual)[1:]:
        heading, *lines = section.splitlines()
        sections[re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")] = lines
    reference = []
    for lines in sections.values():
        for row in (line for line in lines if re.match(rf"\| `{command_line}[ `]", line)):
            reference += [row, *(line for line in lines if not line.startswith("|"))]
            reference += (line for anchor in re.findall(r"\]\(#([\w-]+)\)", row) for line in sections[anchor])
    return "\n".join(reference)


def find_undocumented_options(reference, options):
    documented = set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", reference))
    return [option.opts[0] for option in options if documented.isdisjoint(option.opts)]


@pytest.mark.parametrize(("program", "name"), COMMANDS)
def test_help_describes_every_option_and_has_valid_examples(program, name):
    assert [option.opts[0] for option in list_options(load_command(program, name)) if not option.help] == []
    help_text = CliRunner().invoke(PROGRAMS[program], [name, "--help"]).stdout
    examples = help_text.partition("Examples:")[2].partition("Options:")[0]
    calls = re.findall(r"\b(deploy|loaders) ([a-z][\w-]*)(.*?)(?= && | \| | > |$)", examples, re.MULTILINE)
    assert (program, name) in [call[:2] for call in calls]
    for example_program, example_name, arguments in calls:
        command = load_command(example_program, example_name)
        parser = command.make_parser(click.Context(command))
        parser.parse_args(shlex.split(arguments, comments=True))  # Raises for an unknown option.


@pytest.mark.parametrize(("program", "name"), COMMANDS)
def test_manual_documents_every_option_with_its_command(program, name):
    manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    reference = extract_command_reference(manual, f"{program} {name}")
    assert reference, f"docs/commands.md has no table row for `{program} {name}`."
    options = [
        option for option in list_options(load_command(program, name)) if option.opts[0] not in GLOBAL_OPTIONS
    ]
    assert find_undocumented_options(reference, options) == []


@pytest.mark.parametrize("option", GLOBAL_OPTIONS)
def test_manual_has_a_row_for_each_global_option(option):
    assert re.search(rf"(?m)^\| `{option}[ `]", (ROOT / "docs/commands.md").read_text(encoding="utf-8"))


def test_option_of_another_command_or_with_a_longer_name_does_not_count_as_documented():
    manual = (
        "# Commands\n## Group\n| `deploy a` | `--limits`, [more](#details) |\n| `deploy b` | `--limit` |\n"
        "Each takes `--quiet`.\n## Details\n`--file`\n## Unrelated\n`--format`\n"
    )
    options = [click.Option([name]) for name in ("--limit", "--quiet", "--file", "--format")]
    reference = extract_command_reference(manual, "deploy a")
    assert find_undocumented_options(reference, options) == ["--limit", "--format"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("deploy ex", ["explain"]),
        ("deploy plan --env p", ["ppd", "prod"]),
        ("deploy run PL_DT", ["PL_DT_HELIX", "PL_DT_KADISKA"]),
        ("deploy explain DPL.V_FACT_oee_l", ["DPL.V_FACT_oee_losses"]),
        ("deploy sql --domain ma", ["marketing"]),
        ("deploy adopt dt.O", ["dt.ODS"]),
        ("deploy logs --rejects oe", ["oee"]),
        ("deploy run PL_DT --env nowhere --rel", ["--reload"]),
        ("deploy --env nowhere run P", []),
        ("loaders bw ", ["bw_deliveries", "bw_shipments"]),
        ("loaders file sf", ["sfc_case"]),
    ],
)
def test_shell_completion_lists_matching_names(line, expected):
    program, *words, last = line.split(" ")
    shell = ShellComplete(PROGRAMS[program], {}, program, "")
    assert [item.value for item in shell.get_completions(["-C", str(ROOT), *words], last)] == expected


@pytest.mark.parametrize(
    ("line", "suggestion"),
    [
        ("deploy aply", "apply"),
        ("deploy plan --exit-cod", "--exit-code"),
        ("deploy plan --env prd", "prod"),
        ("deploy run PL_INDUS_OE", "PL_INDUS_OEE"),
        ("deploy render DM.FACT_oee_mian", "DM.FACT_oee_main"),
        ("deploy sql --domain marketng 1", "marketing"),
        ("deploy verify P3z", "P3"),
        ("loaders shets", "sheets"),
        ("loaders sheets oe", "oee"),
    ],
)
def test_misspelled_name_exits_2_with_suggestion(line, suggestion):
    program, *words = line.split()
    result = CliRunner().invoke(PROGRAMS[program], ["-C", str(ROOT), *words])
    assert result.exit_code == 2
    assert re.search(rf"Did you mean\W+{re.escape(suggestion.lstrip('-'))}", result.stderr), result.stderr


def test_filter_that_matches_no_case_is_a_usage_error(project):
    assert "'oeee'" in project.run_deploy("test", "oeee", exit_code=2).stderr


def test_query_on_table_of_another_domain_hints_at_domain_option(project):
    query = "SELECT * FROM DM.FACT_kadiska_rum"
    assert "--domain names another" in project.run_deploy("sql", query, exit_code=1).stderr
    assert "--domain" not in project.run_deploy("sql", "SELECT nothing", exit_code=1).stderr
