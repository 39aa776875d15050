"""Runs the SQL test cases in `tests/cases/`."""
