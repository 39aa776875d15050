"""Configures ZetaSQL for BigQuery's dialect: its language features, types and additional functions."""

from functools import cache
from typing import Any

from zetasql.wasi._pb2.zetasql.proto import options_pb2, simple_catalog_pb2
from zetasql.wasi._pb2.zetasql.public import type_pb2

from data_ocean.googlesql.types import (
    BOOL,
    DATE,
    INT64,
    RANGE_BOUND_TYPES,
    RANGE_TYPES,
    SCALARS,
    STRING,
    TIMESTAMP,
    Type,
)
from data_ocean.zetasql.system_variables import SYSTEM_VARIABLE_TYPES

# BigQuery rejects the omitted features: comparing arrays, lambdas, RETURNING, protocol buffers and so on.
_FEATURES = """
    ADDITIONAL_STRING_FUNCTIONS AGGREGATE_FILTERING ALLOW_CONSECUTIVE_ON CREATE_AGGREGATE_FUNCTION
    MULTILEVEL_AGGREGATION
    ALLOW_DASHES_IN_TABLE_NAME ALLOW_REGEXP_EXTRACT_OPTIONALS ANALYTIC_FUNCTIONS ANNOTATION_FRAMEWORK
    BARE_ARRAY_ACCESS BIGNUMERIC_TYPE BY_NAME CBRT_FUNCTIONS CHAINED_FUNCTION_CALLS CIVIL_TIME
    COLLATION_SUPPORT COLUMN_DEFAULT_VALUE CONCAT_MIXED_TYPES CORRESPONDING CORRESPONDING_FULL
    CREATE_TABLE_AS_SELECT_COLUMN_LIST CREATE_TABLE_CLUSTER_BY CREATE_TABLE_FIELD_ANNOTATIONS
    CREATE_TABLE_FUNCTION CREATE_TABLE_NOT_NULL CREATE_TABLE_PARTITION_BY CREATE_VIEWS_WITH_COLUMN_OPTIONS
    CREATE_VIEW_WITH_COLUMN_LIST DATE_ARITHMETICS DATE_TIME_CONSTRUCTORS DECIMAL_ALIAS DML_UPDATE_WITH_JOIN
    ENABLE_CONSTANT_EXPRESSION_IN_JSON_PATH ENCRYPTION EXTENDED_DATE_TIME_SIGNATURES
    EXTENDED_GEOGRAPHY_PARSERS FOREIGN_KEYS FORMAT_IN_CAST FOR_SYSTEM_TIME_AS_OF GEOGRAPHY GROUPING_BUILTIN
    GROUPING_SETS GROUP_BY_ALL GROUP_BY_ARRAY GROUP_BY_ROLLUP GROUP_BY_STRUCT HAVING_IN_AGGREGATE
    INTERVAL_TYPE INVERSE_TRIG_FUNCTIONS IS_DISTINCT JSON_ARRAY_FUNCTIONS JSON_CONSTRUCTOR_FUNCTIONS
    JSON_FLATTEN_FUNCTION JSON_KEYS_FUNCTION JSON_LAX_VALUE_EXTRACTION_FUNCTIONS JSON_MUTATOR_FUNCTIONS
    JSON_QUERY_LAX JSON_TYPE JSON_VALUE_EXTRACTION_FUNCTIONS LIKE_ANY_SOME_ALL LIKE_ANY_SOME_ALL_ARRAY
    LIMIT_IN_AGGREGATE LITERAL_CONCATENATION MATCH_RECOGNIZE NAMED_ARGUMENTS NULLS_FIRST_LAST_IN_ORDER_BY
    NULL_HANDLING_MODIFIER_IN_AGGREGATE NULL_HANDLING_MODIFIER_IN_ANALYTIC NUMERIC_TYPE
    OMIT_INSERT_COLUMN_LIST ORDER_BY_COLLATE ORDER_BY_IN_AGGREGATE PARAMETERIZED_TYPES PIPES
    PIPE_NAMED_WINDOWS PIPE_WITH PIVOT QUALIFY RANGE_TYPE ROUND_WITH_ROUNDING_MODE SAFE_FUNCTION_CALL
    SELECT_STAR_EXCEPT_REPLACE STRUCT_POSITIONAL_ACCESSOR TABLESAMPLE TABLE_VALUED_FUNCTIONS
    TEMPLATE_FUNCTIONS TIME_BUCKET_FUNCTIONS TYPEOF_FUNCTION UNENFORCED_PRIMARY_KEYS UNPIVOT
    WEEK_WITH_WEEKDAY WITH_EXPRESSION WITH_ON_SUBQUERY WITH_RECURSIVE
"""


@cache
def build_language_options() -> Any:
    """Return the shared LanguageOptionsProto. Callers must copy it before modifying it."""
    return options_pb2.LanguageOptionsProto(
        product_mode="PRODUCT_EXTERNAL",
        enabled_language_features=[f"FEATURE_{name}" for name in _FEATURES.split()],
        reserved_keywords=["QUALIFY"],
    )


@cache
def build_analyzer_options(with_system_variables: bool) -> Any:
    """Return a shared AnalyzerOptionsProto. Callers must copy it before modifying it."""
    return options_pb2.AnalyzerOptionsProto(
        language_options=build_language_options(),
        error_message_mode="ERROR_MESSAGE_ONE_LINE",
        default_timezone="UTC",
        parameter_mode="PARAMETER_NONE",
        prune_unused_columns=True,
        ddl_pseudo_columns=[
            {"name": "_PARTITIONTIME", "type": to_proto(TIMESTAMP)},
            {"name": "_PARTITIONDATE", "type": to_proto(DATE)},
        ],
        system_variables=[
            {"name_path": name.split("."), "type": to_proto(data_type)}
            for name, data_type in SYSTEM_VARIABLE_TYPES.items()
            if with_system_variables
        ],
    )


@cache
def build_builtin_catalog() -> Any:
    """Return the shared SimpleCatalogProto of BigQuery's built-in functions and type aliases."""
    catalog = simple_catalog_pb2.SimpleCatalogProto()
    catalog.builtin_function_options.language_options.CopyFrom(build_language_options())
    for name, data_type in SCALARS.items():
        if data_type == INT64 and name != "INT64":
            catalog.named_type.add(name=name, type=to_proto(data_type))
    value, order = ({"kind": f"ARG_TYPE_ANY_{n}", "num_occurrences": -1} for n in (1, 2))
    for name in ("max_by", "min_by"):
        function = catalog.custom_function.add(name_path=[name], group="BigQuery", mode="AGGREGATE")
        function.signature.add(argument=[value, order], return_type=value)
    function = catalog.custom_function.add(name_path=["contains_substr"], group="BigQuery", mode="SCALAR")
    for scope in ([], [build_argument_proto(STRING, "json_scope")]):
        function.signature.add(
            argument=[value, build_argument_proto(STRING), *scope], return_type=build_argument_proto(BOOL)
        )
    return catalog


def build_argument_proto(data_type: Type | None, name: str = "") -> dict[str, Any]:
    """Return the fields of a FunctionArgumentTypeProto. A `data_type` of None means ANY TYPE."""
    typed = (
        {"kind": "ARG_TYPE_FIXED", "type": to_proto(data_type)}
        if data_type
        else {"kind": "ARG_TYPE_ARBITRARY"}
    )
    options = {"argument_name": name, "named_argument_kind": "POSITIONAL_OR_NAMED"} if name else {}
    return {**typed, "options": options, "num_occurrences": -1}


@cache
def to_proto(data_type: Type) -> Any:
    if bound_type := RANGE_BOUND_TYPES.get(data_type):
        return type_pb2.TypeProto(type_kind="TYPE_RANGE", range_type={"element_type": to_proto(bound_type)})
    proto = type_pb2.TypeProto(type_kind=f"TYPE_{data_type.name.replace('FLOAT64', 'DOUBLE')}")
    if data_type.element:
        proto.array_type.element_type.CopyFrom(to_proto(data_type.element))
    if data_type.name == "STRUCT":
        proto.struct_type.SetInParent()
        for name, field in data_type.fields:
            proto.struct_type.field.add(field_name=name, field_type=to_proto(field))
    return proto


def from_proto(proto: Any) -> Type:
    name = type_pb2.TypeKind.Name(proto.type_kind).removeprefix("TYPE_").replace("DOUBLE", "FLOAT64")
    if name == "ARRAY":
        return Type(name, from_proto(proto.array_type.element_type))
    if name == "RANGE":
        return RANGE_TYPES[from_proto(proto.range_type.element_type)]
    fields = tuple((field.field_name, from_proto(field.field_type)) for field in proto.struct_type.field)
    return Type(name, fields=fields)
