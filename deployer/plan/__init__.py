"""Compares a project with the live warehouse, and applies the differences."""
