"""Offline static analysis for `deploy check`: syntax, name resolution, types and lint rules."""
