"""Runs a query over the tables of the SQL cases with ZetaSQL's evaluator."""

from datetime import date, timedelta
from decimal import Decimal

from data_ocean.errors import WarehouseError
from data_ocean.zetasql.language import build_analyzer_options, build_builtin_catalog, from_proto
from data_ocean.zetasql.service import ZetaSqlError, messages, start_zetasql
from tests.warehouse.embedded.compiler.statement_cases import TABLE_QUERIES, format_result
from warehouse.embedded.results import build_client_result


class QueryOracle:
    def __init__(self):
        self.zetasql = start_zetasql()
        self.register_catalog()

    def register_catalog(self):
        request = messages.RegisterCatalogRequest(simple_catalog=build_builtin_catalog())
        for name, query in TABLE_QUERIES.items():
            response = self.evaluate_query(query, simple_catalog=build_builtin_catalog())
            request.simple_catalog.table.add(name=name, column=response.prepared.columns)
            request.table_content[name].CopyFrom(response.content)
        self.catalog_id = self.zetasql.call("RegisterCatalog", request).registered_id

    def evaluate_query(self, sql, **catalog):
        request = messages.EvaluateQueryRequest(sql=sql, options=build_analyzer_options(False), **catalog)
        return self.zetasql.call("EvaluateQuery", request)

    def run_query(self, sql):
        try:
            response = self.evaluate_query(sql, registered_catalog_id=self.catalog_id)
        except ZetaSqlError as error:
            if error.is_crash:
                self.register_catalog()
            return f"! {error}"
        columns = [
            (column.name * (column.name[:1] != "$"), from_proto(column.type))
            for column in response.prepared.columns
        ]
        rows = [
            tuple(
                decode_cell(cell, data_type) for cell, (_, data_type) in zip(row.cell, columns, strict=True)
            )
            for row in response.content.table_data.row
        ]
        try:
            result = build_client_result(columns, rows)
        except WarehouseError as error:
            return f"! {error}"
        return format_result(sql, result)


def decode_cell(cell, data_type):
    field = cell.WhichOneof("value")
    value = field and getattr(cell, field)
    match field:
        case "array_value":
            return [decode_cell(item, data_type.element) for item in value.element]
        case "struct_value":
            return tuple(
                decode_cell(item, field_type)
                for item, (_, field_type) in zip(value.field, data_type.fields, strict=True)
            )
        case "numeric_value":
            return Decimal(int.from_bytes(value, "little", signed=True)).scaleb(-9)
        case "bignumeric_value":
            return Decimal(f"{int.from_bytes(value, 'little', signed=True)}e-38")
        case "date_value":
            return date(1970, 1, 1) + timedelta(value)
    return value
