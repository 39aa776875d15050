"""Builds the self-contained HTML page of `deploy report`."""
