"""The built-in functions and operators. `registry` collects the table of each module."""
