"""Maintenance scripts for this repository. They are not part of the wheel."""
