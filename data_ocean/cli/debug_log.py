"""Prints Data Ocean's own log records on stderr, for `--debug`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click

from data_ocean.cli.terminal import escape_control_characters

# Libraries' loggers stay disabled, because they log request headers and URLs that can contain secrets.
_LOGGER_NAMES = ("data_ocean", "warehouse", "loaders", "deployer")


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(escape_control_characters(self.format(record), lines=True), err=True)


@contextmanager
def enable_debug_log() -> Iterator[None]:
    """Print records of every level on stderr until the context exits."""
    handler = _StderrHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    previous_levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGER_NAMES)}
    for logger in previous_levels:
        logger.setLevel(logging.DEBUG)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger, level in previous_levels.items():
            logger.removeHandler(handler)
            logger.setLevel(level)
