"""Renders the `[[cron]]` entries as a crontab for the current machine and project directory."""

import os
import re
import shlex
import sysconfig

from data_ocean.config.environment import Environment
from data_ocean.config.pipelines import SCHEDULES_FILE, CronLine, load_cron_lines
from data_ocean.config.toml_locations import locate_setting
from data_ocean.errors import ConfigError, Diagnostic
from deployer.project import Project

# By field: minute, hour, day of month, month, day of week.
_FIELD_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 7))
_FIELD_NAMES = ("", "", "", "jan feb mar apr may jun jul aug sep oct nov dec", "sun mon tue wed thu fri sat")
_VALUE = r"(\d+|[a-z]{3})"
_ITEM = rf"(\*|{_VALUE}(-{_VALUE})?)(/[1-9]\d*)?"


def render_crontab(project: Project) -> str:
    """Return the crontab text. Raises ConfigError for an invalid entry or a value that cron cannot parse."""
    environment = project.environment
    zone = environment.time_zone
    variables = {
        "PATH": f"{sysconfig.get_path('scripts')}:/usr/local/bin:/usr/bin:/bin",
        "CRON_TZ": zone,
        "TZ": zone,
    }
    if os.environ.get("OCEAN_HOME"):
        variables["OCEAN_HOME"] = str(environment.home)
    warning = (
        f"cron does not use the time zone {zone}. Run: timedatectl set-timezone {zone}, and restart cron."
    )
    return "\n".join(
        [
            f"# The loaders of {environment.name}, from {SCHEDULES_FILE}. Times are in {zone}.",
            "# Set MAILTO and each source's OCEAN_<SOURCE>_<SETTING> variables above these lines.",
            *(_format_variable(name, value) for name, value in variables.items()),
            "",
            *(
                _format_entry(environment, number, line)
                for number, line in enumerate(load_cron_lines(environment), 1)
            ),
            "",
            "# Debian's cron ignores CRON_TZ and uses the system time zone. This line reports a mismatch.",
            f'0 12 * * * [ "$(date +\\%H)" = 12 ] || echo {_quote_argument(warning)}',
        ]
    )


def _format_variable(name: str, value: str) -> str:
    """cron reads a value literally to the end of the line, but strips surrounding whitespace and quotes."""
    if "\n" in value or "\r" in value or value != value.strip(" \t'\""):
        raise ConfigError(
            f"Invalid crontab value {name}={value!r}: it must not contain a line break, "
            "or start or end with whitespace or a quote."
        )
    return f"{name}={value}"


def _format_entry(environment: Environment, number: int, line: CronLine) -> str:
    def build_error(message: str, hint: str) -> ConfigError:
        location = locate_setting(environment.root, SCHEDULES_FILE, "cron", line.when)
        return ConfigError(Diagnostic(f"cron[{number}].{message}", location, hint))

    fields, arguments = line.when.lower().split(), list(line.command)
    if len(fields) != 5 or not all(map(_is_valid_field, fields, _FIELD_RANGES, _FIELD_NAMES)):
        hint = 'Write minute, hour, day, month and weekday, as in "7 5 * * *".'
        raise build_error(f"when is {line.when!r}.", hint)
    if not arguments or arguments[0] not in ("loaders", "deploy"):
        hint = 'For example: ["loaders", "sheets", "--run"].'
        raise build_error("command must be a list of arguments that starts with loaders or deploy.", hint)
    arguments += ["--env", environment.name, "-C", str(environment.root)]
    if any("\n" in argument or "\r" in argument for argument in arguments):
        raise build_error("command contains a line break, which crontab syntax does not allow.", "Remove it.")
    return f"{' '.join(fields)} {' '.join(map(_quote_argument, arguments))}"


def _is_valid_field(field: str, bounds: tuple[int, int], names: str) -> bool:
    values = re.findall(_VALUE, re.sub(r"/\d+", "", field))
    return bool(re.fullmatch(rf"{_ITEM}(,{_ITEM})*", field)) and all(
        bounds[0] <= int(value) <= bounds[1] if value.isdigit() else value in names.split()
        for value in values
    )


def _quote_argument(argument: str) -> str:
    """Quote `argument` for the shell, and escape %, at which cron would end the command.

    Cron implementations differ on consecutive backslashes, so an empty string follows each backslash.
    """
    return shlex.quote(argument).replace("\\", "\\''").replace("%", "\\%")
