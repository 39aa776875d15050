"""Synthetic source data. Every generator is deterministic."""
