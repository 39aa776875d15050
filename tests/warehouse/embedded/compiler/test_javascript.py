"""JavaScript user-defined functions, run on V8."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from data_ocean.errors import ConfigError, UnsupportedError, WarehouseError
from tests.warehouse.embedded.support import query_column, query_value
from warehouse.embedded.compiler.javascript import process

DESCRIBE = """
    const name = x === null ? 'null' : x.constructor.name;
    return name + ' ' + (typeof x === 'number' ? x : JSON.stringify(x)) + (x?.microsecond ?? '');
"""


def define_function(signature, body, options=""):
    return f'CREATE TEMP FUNCTION f{signature} LANGUAGE js {options} AS r"""{body}""";'


@pytest.mark.parametrize(
    ("type_name", "argument", "expected"),
    [
        ("BOOL", "TRUE", "Boolean true"),
        ("INT64", "9007199254740993", 'String "9007199254740993"'),
        ("FLOAT64", "2", "Number 2"),
        ("FLOAT64", "CAST('-inf' AS FLOAT64)", "Number -Infinity"),
        ("NUMERIC", "9007199254740992", "Number 9007199254740992"),
        ("NUMERIC", "9007199254740993", 'String "9007199254740993"'),
        ("BIGNUMERIC", "1.5", 'String "1.5"'),
        ("STRING", r"'é😀\'$1\u0000'", 'String "é😀\'$1\\u0000"'),
        ("STRING", "NULL", "null null"),
        ("BYTES", r"b'\xff\\'", 'String "/1w="'),
        ("DATE", "'1969-12-31'", 'Date "1969-12-31T00:00:00.000Z"'),
        ("TIMESTAMP", "'2024-01-02 03:04:05.678901+01'", 'Date "2024-01-02T02:04:05.678Z"678901'),
        ("JSON", """JSON '{"a": [1, null]}'""", 'Object {"a":[1,null]}'),
        (
            "ARRAY<STRUCT<a FLOAT64, b ARRAY<STRING>>>",
            "[(1.5, ['x', NULL])]",
            'Array [{"a":1.5,"b":["x",null]}]',
        ),
    ],
)
def test_argument_is_encoded_as_in_bigquery(engine, type_name, argument, expected):
    function = define_function(f"(x {type_name}) RETURNS STRING", DESCRIBE)
    assert query_value(engine, f"{function} SELECT f({argument})") == expected


@pytest.mark.parametrize(
    ("type_name", "expression", "expected"),
    [
        ("INT64", "2 ** 62", 2**62),
        ("INT64", "'-9223372036854775808'", -(2**63)),
        ("INT64", "2n ** 60n + 1n", 2**60 + 1),
        ("INT64", "undefined", None),
        ("INT64", "-2.5", -3),
        ("STRING", "((env) => `${1 + 1} in ${env}, $${env}`)(3)", "2 in local, 3"),
        ("FLOAT64", "0.1 + 0.2", 0.1 + 0.2),
        ("FLOAT64", "1 / 0", math.inf),
        ("FLOAT64", "(1.005).toFixed(1)", 1.0),
        ("NUMERIC", "'0.1234567895'", Decimal("0.12345679")),
        ("BIGNUMERIC", "1e30", Decimal(10**30)),
        ("BOOL", "1 < 2", True),
        ("STRING", "[1, 'a']", "1,a"),
        ("STRING", "'😀'[0] + 'SELECT {sum($1)} >>>'", "\ufffdSELECT {sum($1)} >>>"),
        ("BYTES", "'/1w='", b"\xff\\"),
        ("DATE", "new Date(2024, 1, 29, 23)", date(2024, 2, 29)),
        ("TIMESTAMP", "new Date(-1)", datetime(1969, 12, 31, 23, 59, 59, 999000, UTC)),
        ("JSON", "({b: [1.5], a: undefined})", {"b": [1.5]}),
        ("ARRAY<STRUCT<a INT64, b BOOL>>", "[{a: 1, extra: 2}]", [{"a": 1, "b": None}]),
        ("ARRAY<INT64>", "new Uint8Array([1, 2])", [1, 2]),
        ("INT64", "(async () => await 7)()", 7),
        (
            "BOOL",
            "WebAssembly.instantiate(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])).then(() => true)",
            True,
        ),
    ],
)
def test_result_is_converted_to_the_declared_type(engine, type_name, expression, expected):
    function = define_function(f"() RETURNS {type_name}", f"return {expression} // A last comment.")
    assert query_value(engine, f"{function} SELECT f()") == expected


@pytest.mark.parametrize(
    ("type_name", "body", "error_class", "message"),
    [
        ("INT64", "throw new RangeError('no')", WarehouseError, "RangeError: no at f"),
        ("INT64", "return Promise.reject('no')", WarehouseError, "no at f"),
        ("INT64", "return )", WarehouseError, "In f: .*SyntaxError"),
        ("INT64", "const g = () => g() + 1; return g()", WarehouseError, "Maximum call stack"),
        ("INT64", "return 'abc'", WarehouseError, 'Failed to coerce output value "abc" to type INT64'),
        ("INT64", "return 2 ** 63", WarehouseError, "Failed to coerce"),
        ("NUMERIC", "return NaN", WarehouseError, "Failed to coerce"),
        ("ARRAY<INT64>", "return 1", WarehouseError, "to type ARRAY"),
        ("STRING", "return 'x'.repeat(6e6)", WarehouseError, "exceeds 5 MB"),
        ("INT64", "return NaN", WarehouseError, "Failed to coerce"),
        ("DATE", "return '2024-01-01'", UnsupportedError, "string as a result of type DATE"),
        ("DATETIME", "return new Date()", UnsupportedError, "type DATETIME in the JavaScript function f"),
    ],
)
def test_failing_function_raises_an_error_that_names_the_cause(engine, type_name, body, error_class, message):
    with pytest.raises(WarehouseError, match=message) as raised:
        engine.query(f"{define_function(f'() RETURNS {type_name}', body)} SELECT f()")
    assert isinstance(raised.value, UnsupportedError) == (error_class is UnsupportedError)


def test_exception_is_raised_only_for_rows_that_reach_the_call_and_a_handler_catches_it(engine):
    script = f"""{define_function("(x FLOAT64) RETURNS FLOAT64", "if (x < 0) throw 'negative'; return x * 2")}
        BEGIN
          CREATE TEMP TABLE doubled AS SELECT IF(x < 0, 0, f(x)) AS y FROM UNNEST([-1, 2]) AS x;
          SELECT f(-1);
        EXCEPTION WHEN ERROR THEN
          SELECT SUM(y), CONTAINS_SUBSTR(@@error.message, 'negative') FROM doubled;
        END
    """
    assert engine.query(script).rows == [(4.0, True)]


def test_timestamp_keeps_its_microseconds_and_local_time_is_utc(engine, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    process.stop_worker()
    function = define_function("(t TIMESTAMP) RETURNS TIMESTAMP", "t.setHours(0); return t")
    actual = query_value(engine, f"{function} SELECT f('2024-01-02 20:04:05.678901')")
    assert actual == datetime(2024, 1, 2, 0, 4, 5, 678901, UTC)


def test_random_function_is_evaluated_for_each_row(engine):
    function = define_function("(x FLOAT64) RETURNS FLOAT64", "return x * Math.random()")
    assert query_value(engine, f"{function} SELECT COUNT(DISTINCT f(1)) FROM UNNEST([1, 2, 3])") == 3


def test_global_state_does_not_outlive_a_statement(engine):
    function = define_function("(x FLOAT64) RETURNS FLOAT64", "return globalThis.n = (globalThis.n ?? 0) + x")
    assert query_value(engine, f"{function} SELECT f(1); SELECT f(2)") == 2


def test_script_has_no_file_network_or_timer_api(engine):
    names = "require process fetch XMLHttpRequest WebSocket read readbuffer load os Deno setTimeout".split()  # noqa: SIM905
    function = define_function("(name STRING) RETURNS BOOL", "return globalThis[name] !== undefined")
    sql = f"{function} SELECT name FROM UNNEST({[*names, 'Math']}) AS name WHERE f(name)"
    assert query_column(engine, sql) == ["Math"]


@pytest.mark.parametrize(
    ("body", "timeout", "message"),
    [
        ("while (true) {}", 0.2, "timed out after 0.2 seconds"),
        ("return new Promise(() => {})", 0.2, "timed out after 0.2 seconds"),
        ("const a = []; while (true) a.push(new Array(1e5).fill(x))", 60, "out of memory"),
        ("return new ArrayBuffer(3 * 2 ** 30).byteLength", 60, "allocation failed"),
    ],
)
def test_limit_fails_the_statement_and_later_calls_work(engine, monkeypatch, body, timeout, message):
    function = define_function("(x FLOAT64) RETURNS FLOAT64", f"if (x == 0) return 0; {body}")
    with monkeypatch.context() as patch:
        patch.setattr(process, "TIMEOUT_SECONDS", timeout)
        patch.setattr(process, "MAX_HEAP_BYTES", 32 << 20)
        with pytest.raises(WarehouseError, match=message):
            engine.query(f"{function} SELECT f(x) FROM UNNEST(GENERATE_ARRAY(1, 1000)) AS x")
    assert query_value(engine, f"{function} SELECT f(0)") == 0


@pytest.mark.parametrize(
    "options",
    ["library = ['gs://b/a.js', 'gs://b/js/b.js']", "library = 'gs://b/a.js', library = 'gs://b/js/b.js'"],
)
def test_libraries_are_read_in_order_from_the_bucket_at_each_run(engine, options):
    engine.query(f"CREATE FUNCTION d.f() RETURNS INT64 LANGUAGE js AS 'return twice' OPTIONS ({options})")
    with pytest.raises(UnsupportedError, match=r"library gs://b/a\.js .* Copy it to .*buckets/b/a\.js"):
        engine.query("SELECT d.f()")
    engine.get_bucket("main").put("js/b.js", b"const twice = 2 * base")
    for base in (1, 5):
        engine.get_bucket("main").put("a.js", f"let base = {base} // No line break.".encode(), replace=True)
        assert query_value(engine, "SELECT d.f()") == 2 * base


def test_unknown_placeholder_outside_the_code_is_still_an_error(engine):
    for sql in (
        "CREATE TEMP FUNCTION f() RETURNS INT64 LANGUAGE js AS '' OPTIONS (library = 'gs://${typo}/a.js')",
        "CREATE TEMP FUNCTION f() RETURNS INT64 LANGUAGE js AS ''; SELECT 1 AS a, '${typo}'",
        "SELECT 'LANGUAGE js' AS a, '${typo}'",
    ):
        with pytest.raises(ConfigError, match="unknown placeholder"):
            engine.query(sql)


def test_library_outside_the_bucket_is_rejected(engine):
    function = define_function("() RETURNS INT64", "return 1", "OPTIONS (library = 'gs://b/../a.js')")
    with pytest.raises(WarehouseError, match="Invalid object name"):
        engine.query(f"{function} SELECT f()")


def test_persistent_function_is_callable_from_a_view_and_listed(engine):
    engine.query("""
        CREATE FUNCTION d.sub(a FLOAT64, b FLOAT64) RETURNS FLOAT64 LANGUAGE js AS 'return a - b';
        CREATE VIEW d.v AS SELECT d.sub(b => 1, a => 3) AS n
    """)
    assert query_value(engine, "SELECT n FROM d.v") == 2
    sql = "SELECT routine_body, routine_definition, external_language FROM d.INFORMATION_SCHEMA.ROUTINES"
    assert engine.query(sql).rows == [("EXTERNAL", "return a - b", "JAVASCRIPT")]


@pytest.mark.parametrize("signature", ["(x FLOAT64)", "(x ANY TYPE) RETURNS INT64"])
def test_signature_must_be_typed(engine, signature):
    with pytest.raises(WarehouseError, match="requires a RETURNS clause and typed arguments"):
        engine.query(define_function(signature, "return 1"))


def test_missing_extra_is_named_at_the_call(engine, monkeypatch):
    process.stop_worker()
    monkeypatch.setattr(process, "find_spec", lambda name: None)
    engine.query("CREATE FUNCTION d.f() RETURNS INT64 LANGUAGE js AS 'return 1'")
    with pytest.raises(UnsupportedError, match=r"pip install 'data-ocean\[javascript\]'"):
        engine.query("SELECT d.f()")


COLLECT = """
    export function initialState(prefix) { return {items: [prefix]} }
    export function aggregate(state, n, data, prefix) { state.items.push(`${typeof n} ${n} ${data?.[0]}`) }
    export const merge = (state, partial) => { state.items.push(...partial.items.slice(1)) };
    function finish(state, prefix) { return state.items.sort().join(prefix) }
    export { finish as finalize };
"""
SUM_WITH_CLASS = """
    import Total, {add as plus} from 'total.js';
    import * as all from "gs://b/js/total.js";
    export function initialState() { return new Total(all.ZERO) }
    export function aggregate(state, x) { state.value = plus(state.get(), x) }
    export function merge(state, partial) { state.value += partial.get() }
    export function finalize(state) { return state.get() }
"""
SERIALIZERS = """
    export function serialize(state) { return {value: state.get()} }
    export function deserialize(data) { return new Total(data.value) }
"""
TOTAL_LIBRARY = (
    b"export default class Total{constructor(v){this.value=v}get(){return this.value}}"
    b"export const ZERO=0n;function a(x,y){return x+y}export{a as add};"
)


def define_aggregate(signature, body, options=""):
    return define_function(signature, body, options).replace("TEMP", "TEMP AGGREGATE", 1)


def test_aggregate_receives_each_group_and_its_constants(engine):
    function = define_aggregate("(n INT64, data BYTES, prefix STRING NOT AGGREGATE) RETURNS STRING", COLLECT)
    rows = "UNNEST([STRUCT(1 AS k, 1 AS n, b'a' AS data), (1, NULL, NULL), (2, 3, b'b')])"
    sql = f"{function} SELECT f(n, data, '/') FROM {rows} GROUP BY k ORDER BY k"
    assert query_column(engine, sql) == ["//bigint 1 97/object null undefined", "//bigint 3 98"]
    assert query_value(engine, f"{function} SELECT f(n, data, '/') FROM {rows} WHERE FALSE") == "/"


def test_aggregate_imports_a_library_and_needs_serializers_for_a_class(engine):
    engine.get_bucket("main").put("js/total.js", TOTAL_LIBRARY)
    signature, options = "(x INT64) RETURNS INT64", "OPTIONS (library = ['gs://b/js/total.js'])"
    query = "SELECT f(x) FROM UNNEST([9007199254740993, 2]) AS x"
    function = define_aggregate(signature, SUM_WITH_CLASS + SERIALIZERS, options)
    assert query_value(engine, f"{function} {query}") == 9007199254740995
    with pytest.raises(WarehouseError, match="get is not a function"):
        engine.query(f"{define_aggregate(signature, SUM_WITH_CLASS, options)} {query}")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("export function initialState() {}", "aggregate is not exported"),
        ("import a from 'a.js'", "a.js is not in the library option"),
    ],
)
def test_incomplete_aggregate_module_is_an_error(engine, body, message):
    with pytest.raises(WarehouseError, match=message):
        engine.query(f"{define_aggregate('(x INT64) RETURNS INT64', body)} SELECT f(1) FROM UNNEST([1])")
