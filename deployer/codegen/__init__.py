"""Generates the SQL files of each feed, job and pipeline from templates, and copies `common`."""
