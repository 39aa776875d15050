"""Table-level and column-level data lineage, derived from the SQL of a project."""
