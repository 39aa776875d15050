"""Restrictions that the BigQuery service adds to GoogleSQL. ZetaSQL's analyzer accepts all of these cases.

`Restriction` is the one list that the embedded engine and `deploy check` enforce. `violations` detects, for
both, what the syntax alone reveals. The others need resolved names, so the engine detects them in its
compiler, and `deploy check` in ZetaSQL's resolved AST.
"""

from enum import Enum

from data_ocean.googlesql import limits


class Restriction(Enum):
    """Each value is a message template and a hint. The comments name the page of Google's documentation."""

    # "Query syntax", section "CTE rules and constraints".
    NESTED_RECURSIVE_CTE = (
        "WITH RECURSIVE is only allowed at the top level of a statement",
        "Move it to the start of a query, view, INSERT or CREATE TABLE",
    )
    RECURSIVE_CTE_IN_FUNCTION = ("WITH RECURSIVE is not allowed in a function", "Use a view or a procedure")
    WITH_IN_RECURSIVE_CTE = (
        "WITH is not allowed inside WITH RECURSIVE",
        "Move its CTEs to the outer WITH RECURSIVE clause",
    )
    UNION_DISTINCT_IN_RECURSIVE_CTE = (
        "UNION DISTINCT is not allowed inside WITH RECURSIVE",
        "Use UNION ALL, and SELECT DISTINCT from its result",
    )
    SUBQUERY_IN_RECURSIVE_SELECT = (
        "An IN or EXISTS subquery is not allowed in the SELECT list of a recursive term",
        "Join the table instead",
    )
    NOT_IN_IN_RECURSIVE_WHERE = (
        "A NOT IN subquery is not allowed in the WHERE clause of a recursive term",
        "Use a LEFT JOIN and IS NULL",
    )
    # "Multi-statement transactions".
    STATEMENT_IN_TRANSACTION = (
        "{statement} is not supported inside a transaction",
        "Only queries, DML, and CREATE or DROP of a temporary table or function are: move it outside",
    )
    NESTED_TRANSACTION = (
        "A transaction is open already: nested transactions are not supported",
        "Remove the inner BEGIN TRANSACTION and its COMMIT",
    )
    # "Transform data with data manipulation language".
    CORRELATED_SUBQUERY_IN_MERGE = (
        "Correlated subquery is unsupported in a WHEN clause",
        "Compute the value in USING",
    )
    # "Troubleshoot query issues".
    CORRELATED_SUBQUERY_WITH_LIMIT = (
        "Correlated subqueries that reference other tables are not supported unless they can be "
        "de-correlated, which LIMIT prevents",
        "Join the table, and pick the row with QUALIFY or ARRAY_AGG",
    )
    # "Teradata SQL translation guide", section "JOIN conditions".
    SUBQUERY_IN_JOIN_CONDITION = (
        "Unsupported subquery with table in join predicate",
        "Move the condition to WHERE, or join the table",
    )
    FULL_JOIN_WITHOUT_EQUALITY = (
        "FULL OUTER JOIN cannot be used without a condition that is an equality of fields "
        "from both sides of the join",
        "Add such an equality with AND",
    )
    # "Introduction to logical views" and "User-defined functions".
    WRITE_TO_VIEW = ("DML over {name} is not allowed: it is not a table", "Write to the view's base table")
    TEMPORARY_OBJECT_IN_DEFINITION = (
        "A view or persistent function cannot reference the temporary object {name}",
        "Use an object in a dataset",
    )
    # "Data definition language statements".
    INGESTION_TIME_WITH_QUERY = (
        "Partitioning by ingestion time cannot be used with CREATE TABLE AS",
        "Create the table, and then INSERT the rows",
    )
    # "Quotas and limits".
    VIEW_DEPTH = (
        f"Too many levels of nested views: a query can read through {limits.MAX_VIEW_DEPTH - 1}",
        "Store one of them as a table",
    )
    SIZE_LIMIT = ("{subject} is {actual:,}, and BigQuery's limit is {limit:,}", "Reduce it")

    def format_message(self, **values: object) -> str:
        """Return the message and the hint as one text, with `values` substituted and no final period."""
        message, hint = self.value
        return f"{message.format(**values)}. {hint}"
