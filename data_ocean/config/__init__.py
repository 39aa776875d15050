"""Reads `config/`: environments, feeds and pipelines."""
