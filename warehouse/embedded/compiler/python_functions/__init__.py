"""Implementations of the built-in functions that DuckDB cannot compute. `compiler.callback` calls them.

A function that the tables name with PythonCall or `build_python_call` takes non-NULL values, and raises
WarehouseError where BigQuery fails.
"""
