"""The embedded engine: GoogleSQL scripts on one DuckDB file, with directories as buckets."""
