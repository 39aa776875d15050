"""Runs JavaScript user-defined functions on V8, through the optional dependency mini-racer."""
