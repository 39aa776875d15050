"""Scaffolds a feed from a sample file: its configuration, ODS table, pipeline and first test case."""
