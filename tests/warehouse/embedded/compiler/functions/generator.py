"""Generates seeded expressions for every signature in the function tables, and for casts and formats."""

import re
from typing import NamedTuple

from tests.warehouse.embedded.compiler.functions import samples
from warehouse.embedded.compiler.functions.registry import AGGREGATES, FUNCTIONS, OPERATORS, WINDOW_FUNCTIONS
from warehouse.embedded.compiler.functions.signatures import format_call, parse_signature

SCALAR_TYPES = list(samples.BY_TYPE)
# These are nondeterministic, or ZetaSQL does not implement them. The cases in examples/ cover them.
EXCLUDED_FUNCTIONS = (
    r"CURRENT_|RAND|GENERATE_UUID|SESSION_USER|CONTAINS_SUBSTR|COLLATE|.*BASE32|HLL_|KLL_|APPROX_|M.._BY"
    r"|GROUPING|ERROR$|KEYS\.|AEAD\.|DETERMINISTIC_|ZSTD_|REGEXP_EXTRACT_GROUPS"
)
OPERATOR_SYNTAX = {
    "IN": "{} IN ({}, {})",
    "IN UNNEST": "{} IN UNNEST({})",
    "IS NULL": "{} IS NULL",
    "IS TRUE": "{} IS TRUE",
    "IS FALSE": "{} IS FALSE",
    "IS UNKNOWN": "{} IS UNKNOWN",
    "[]": "{}[{}]",
    **{f"[{name}]": f"{{}}[{name}({{}})]" for name in ("OFFSET", "ORDINAL", "SAFE_OFFSET", "SAFE_ORDINAL")},
}
MALFORMED_JSON = [
    "''",
    "'text'",
    """'{"a": 1'""",
    """'{"a": 1,}'""",
    """"{'a': 'b'}\"""",
    "'[1, NaN]'",
    "'[1] 2'",
]
JSON_DOCUMENTS = [*MALFORMED_JSON, *samples.quote_strings(*samples.JSON_TEXTS)]
# The literals for a STRING parameter, by a regular expression for "FUNCTION_NAME parameter_index".
STRING_ARGUMENTS = [
    (r"REGEXP_\w+ 1", samples.PATTERNS),
    (r"REGEXP_REPLACE 2", ["'x'", "''", r"r'<\0>'", r"r'\1\1'", r"r'\2'", r"r'\\'", r"r'\n'"]),
    (r"JSON_(QUERY|VALUE|EXTRACT)\w* 0|PARSE_JSON 0", JSON_DOCUMENTS),
    (r"JSON_\w+ [1-9]", samples.PATHS),
    (r"(FORMAT|PARSE)_(DATE|TIME)\w* 0", samples.TIME_FORMATS),
    (r"PARSE_\w*NUMERIC 0", samples.NUMBER_TEXTS),
    (r"(DATE|TIME)\w* 0|PARSE_\w+ 1", samples.TIME_TEXTS),
    (r"NET\.(HOST|PUBLIC_SUFFIX|REG_DOMAIN) 0", samples.URLS),
    (r"ROUND 2", ["'ROUND_HALF_EVEN'", "'ROUND_HALF_AWAY_FROM_ZERO'"]),
    (r"(DATE|TIME|EXTRACT|STRING |FORMAT_|PARSE_).*", samples.ZONES),
]
# The engine compiles these arguments only if they are constants, so they are generated as constants.
CONSTANT_ARGUMENTS = (samples.PATHS, samples.TIME_FORMATS)
STEP_PARTS = [part for part in samples.PARTS if not re.search(r"\(|ISO|OF", part)]
# For the functions whose result size grows with an argument.
SMALL_LITERALS = {
    "INT64": ["0", "1", "2", "7", "-1", "-3"],
    "FLOAT64": ["0.0", "0.1", "1.0", "-2.5", "CAST('nan' AS FLOAT64)"],
    "INTERVAL": [f"INTERVAL {step}" for step in ("1 MONTH", "20 DAY", "100 HOUR", "0 DAY", "-1 DAY")],
    **{
        f"RANGE<{name}>": [f"RANGE<{name}> '[2024-01-31, {end})'" for end in ("2024-03-31", "UNBOUNDED")]
        for name in ("DATE", "DATETIME", "TIMESTAMP")
    },
    **{name: samples.make_literals(name, "0|0.1|1|-2.5") for name in ("NUMERIC", "BIGNUMERIC")},
    **{
        name: samples.make_literals(name, "2024-01-31|2024-02-29|2024-03-31")
        for name in ("DATE", "TIMESTAMP")
    },
}
MIXED_TYPE_EXPRESSIONS = [
    *(f"{{0}} {symbol} {{1}}" for symbol in ("+", "-", "*", "/", "=", "<", ">=", "!=")),
    *(f"{name}({{0}}, {{1}})" for name in ("COALESCE", "GREATEST", "SAFE_DIVIDE", "NULLIF", "MOD", "POW")),
    "CASE {0} WHEN {1} THEN {1} ELSE {0} END",
    "CASE WHEN {0} > 1 THEN {0} WHEN {0} < 0 THEN {1} END",
    "{0} IN ({1}, 1)",
    "{0} BETWEEN {1} AND 100",
    "[{0}, {1}]",
]
STRING_MUTATIONS = [
    "{}",
    "{}",
    "UPPER({})",
    "' ' || {} || ' '",
    "REPLACE({}, '0', '')",
    "REPLACE({}, '1', '6')",
    "{} || '0'",
    "REPLACE({}, ' ', '')",
    r"REGEXP_REPLACE({}, r'\W', r' \0 ')",
    r"REGEXP_REPLACE({}, r'\d+', r'-\0')",
]

SCALAR_CALLS = [
    (kind, name, signature)
    for table, kind in ((FUNCTIONS, "function"), (OPERATORS, "operator"))
    for name, overloads in table.items()
    if not re.match(f"{EXCLUDED_FUNCTIONS}|CASE", name)
    for text in overloads
    for signature in parse_signature(text)
]
AGGREGATE_CALLS = [
    (name, signature)
    for name, overloads in (AGGREGATES | WINDOW_FUNCTIONS).items()
    if not re.match(f"{EXCLUDED_FUNCTIONS}|ANY_VALUE|ARRAY_CONCAT_AGG", name)
    for text in overloads
    for signature in parse_signature(text)
]


class Column(NamedTuple):
    type: str
    literals: list[str]


class Case(NamedTuple):
    """An expression that refers to its `columns` as @p1, @p2 and so on."""

    sql: str
    columns: list[Column]


def sample_literals(type_name, rng):
    if type_name.startswith("ARRAY"):
        elements = [*sample_literals(type_name[6:-1], rng), "NULL"]
        return [
            f"{type_name}[{', '.join(rng.choices(elements, k=size))}]" for size in (0, 1, 2, 2, 3, 3, 4, 6)
        ]
    if type_name.startswith("STRUCT"):
        pools = [[*samples.BY_TYPE[field.split()[-1]][:4], "NULL"] for field in type_name[7:-1].split(",")]
        return [f"{type_name}({', '.join(map(rng.choice, pools))})" for _ in range(6)]
    return samples.BY_TYPE[type_name]


class CaseGenerator:
    """Each `build_` method returns SQL, and adds the columns that it refers to to the current case."""

    def __init__(self, rng):
        self.rng = rng
        self.columns = []

    def list_families(self):
        """Return, for each family of cases, a list of argument tuples for `generate_case`."""
        temporal_calls = [
            call for call in SCALAR_CALLS if re.match("FORMAT_|EXTRACT|.*_TRUNC|.*_DIFF", call[1])
        ]
        return {
            "calls": [(self.build_call, *call) for call in SCALAR_CALLS],
            "nested": [(self.build_call, *call, 2) for call in SCALAR_CALLS[::3]],
            "mistyped": [(self.build_mistyped_call, *call) for call in SCALAR_CALLS[::2]],
            "untyped": [(self.build_call_on_untyped_literals, *call) for call in SCALAR_CALLS],
            "mixed": [(self.build_mixed_type_expression,)] * 80,
            "rounding": [(self.build_rounding_call,)] * 40,
            "casts": [
                (self.build_cast, keyword, source, target)
                for keyword in ("CAST", "SAFE_CAST")
                for source in SCALAR_TYPES
                for target in SCALAR_TYPES
            ],
            "formats": [(self.build_format_call,)] * 120,
            "times": [(self.build_parse_round_trip,)] * 120
            + [(self.build_call, *call) for call in temporal_calls] * 3,
            "aggregates": [(self.build_aggregate_call, *call) for call in AGGREGATE_CALLS] * 2,
        }

    def generate_case(self, build_sql, *arguments):
        self.columns = []
        return Case(build_sql(*arguments), self.columns)

    def add_column(self, type_name, literals=None):
        self.columns.append(Column(type_name, literals or sample_literals(type_name, self.rng)))
        return f"@p{len(self.columns)}"

    def choose_type(self):
        return self.rng.choice([*SCALAR_TYPES, "STRUCT<a INT64,b STRING>", "ARRAY<INT64>", "ARRAY<STRING>"])

    def build_step(self, name):
        is_series = name.startswith("GENERATE_")
        if self.rng.random() < 0.4:
            count = self.rng.choice(SMALL_LITERALS["INT64"])
        else:
            count = self.add_column("INT64", SMALL_LITERALS["INT64"] if is_series else None)
        return f"INTERVAL {count} {self.rng.choice(STEP_PARTS[4:] if is_series else STEP_PARTS)}"

    def build_argument(self, name, index, type_name, depth):
        """Return the argument at `index` of the function `name`, with calls nested up to `depth` levels."""
        choice = self.rng.choice
        if re.match("GENERATE_|REPEAT|.PAD", name) and type_name in SMALL_LITERALS:
            return self.add_column(type_name, SMALL_LITERALS[type_name])
        if type_name == "KEYWORD":
            return choice(["NFC", "NFD", "NFKC", "NFKD"] if "NORMALIZE" in name else samples.PARTS)
        if type_name == "STEP":
            return self.build_step(name)
        for pattern, literals in STRING_ARGUMENTS if type_name == "STRING" else ():
            if re.fullmatch(pattern, f"{name} {index}"):
                is_constant = (
                    literals in CONSTANT_ARGUMENTS or name == "ROUND" or (index and self.rng.random() < 0.5)
                )
                return choice(literals) if is_constant else self.add_column(type_name, literals)
        nested_calls = [call for call in SCALAR_CALLS if call[2].result == type_name] if depth else []
        if nested_calls and self.rng.random() < 0.6:
            return f"({self.build_call(*choice(nested_calls), depth - 1)})"
        if index and self.rng.random() < 0.2:
            return f"({choice(['NULL', *sample_literals(type_name, self.rng)])})"
        return self.add_column(type_name)

    def choose_argument_types(self, kind, name, signature):
        parameters = list(signature.parameters)
        parameters = parameters[: len(parameters) - self.rng.randint(0, len(signature.defaults))]
        repeat_count = 1 if name == "IN" else self.rng.randint(kind == "operator", 2)
        parameters += parameters[-1:] * repeat_count * signature.is_variadic
        type_variable = self.choose_type()
        if type_variable.startswith("ARRAY") and "ARRAY<T>" in parameters:
            type_variable = "INT64"
        return [
            self.choose_type()
            if parameter == "ANY"
            else re.sub(r"\b(T|ORDERED|EQUATABLE)\b", type_variable, parameter)
            for parameter in parameters
        ]

    def build_call(self, kind, name, signature, depth=0):
        types = self.choose_argument_types(kind, name, signature)
        arguments = [
            self.build_argument(name, index, type_name, depth) for index, type_name in enumerate(types)
        ]
        if name in OPERATOR_SYNTAX:
            return OPERATOR_SYNTAX[name].format(*arguments)
        accepts_safe = kind == "function" and not re.match("IF|COAL|NULLIF|EXTRACT|IS|TYPEOF", name)
        return "SAFE." * (accepts_safe and self.rng.random() < 0.3) + format_call(f"{kind} {name}", arguments)

    def build_mistyped_call(self, kind, name, signature):
        """Return a call with random argument types, which both engines must coerce or reject alike."""
        parameters = [
            parameter if parameter in ("KEYWORD", "STEP") or self.rng.random() < 0.4 else "ANY"
            for parameter in signature.parameters
        ]
        return self.build_call(kind, name, signature._replace(parameters=tuple(parameters)))

    def build_call_on_untyped_literals(self, kind, name, signature):
        """Return a call on literals without a type prefix, which coerce to more types than columns do."""
        sql = self.build_call(kind, name, signature)
        for position, column in reversed(list(enumerate(self.columns, 1))):
            literal = re.sub(
                r"^(?:DATE|TIME)\w* |^\w*NUMERIC '(.*)'", r"\1", self.rng.choice(column.literals)
            )
            sql = sql.replace(f"@p{position}", "NULL" if self.rng.random() < 0.15 else f"({literal})")
        self.columns.clear()
        return sql

    def build_mixed_type_expression(self):
        left, right = (
            self.add_column(self.rng.choice(["INT64", "NUMERIC", "FLOAT64", "BIGNUMERIC"])) for _ in range(2)
        )
        right = self.rng.choice([right, right, "1.5", "2", "NULL", "NUMERIC '0.1'"])
        return self.rng.choice(MIXED_TYPE_EXPRESSIONS).format(left, right)

    def build_rounding_call(self):
        """Round numbers that are ties in decimal notation, and mostly not as FLOAT64."""
        type_name, digits = self.rng.choice(["FLOAT64", "NUMERIC"]), self.rng.randint(-3, 6)
        ties = [
            f"CAST('{self.rng.randint(-2000, 2000) * 5}e{-digits - 1}' AS {type_name})" for _ in range(20)
        ]
        return f"{self.rng.choice(['ROUND', 'TRUNC'])}({self.add_column(type_name, ties)}, {digits})"

    def build_cast(self, keyword, source, target):
        strings = (
            samples.RANGE_TEXTS
            if "RANGE" in target
            else samples.TIME_TEXTS
            if "DATE" in target or "TIME" in target
            else samples.NUMBER_TEXTS
        )
        return f"{keyword}({self.add_column(source, strings if source == 'STRING' else None)} AS {target})"

    def build_format_call(self):
        choice = self.rng.choice
        conversion = choice("ddioxXffFeEgGssttttT")
        if conversion in "stT":
            flags = choice(["", "-"])
        else:
            flags = "".join(self.rng.sample("-+ #0'", choice([0, 0, 1, 2])))
        size = choice(["", "", "1", "8", "15"]) + choice(["", "", ".0", ".2", ".12"])
        types = (
            ["INT64"]
            if conversion in "dioxX"
            else ["STRING"]
            if conversion == "s"
            else ["FLOAT64", "NUMERIC"]
        )
        type_name = self.choose_type() if conversion in "tT" else choice(types)
        return f'FORMAT("<%{flags}{size}{conversion}>", {self.add_column(type_name)})'

    def build_parse_round_trip(self):
        """Parse a formatted and then mutated timestamp, since a random string seldom matches a format."""
        type_name = self.rng.choice(["DATE", "DATETIME", "TIME", "TIMESTAMP"])
        format_string = self.rng.choice(samples.TIME_FORMATS).replace("%F", "%Y-%m-%d")
        formatted = f"FORMAT_TIMESTAMP({format_string}, {self.add_column('TIMESTAMP')}, 'Europe/Paris')"
        return (
            f"SAFE.PARSE_{type_name}({format_string}, {self.rng.choice(STRING_MUTATIONS).format(formatted)})"
        )

    def build_aggregate_call(self, name, signature):
        """Return an aggregate or window call over the elements of an array column."""
        type_name = signature.parameters[0] if signature.parameters else "T"
        if type_name in ("T", "ANY", "ORDERED", "EQUATABLE"):
            type_name = self.rng.choice(SCALAR_TYPES[:-1])
        default = self.rng.choice(["x", *samples.BY_TYPE.get(type_name, ())[:3]])
        arguments_by_type = {"INT64": "2", "T": default, "STRING": "'; '", "BYTES": "b';'"}
        other_arguments = [
            "0.25" if "PERC" in name else arguments_by_type.get(parameter, "pos * pos")
            for parameter in signature.parameters[1:]
        ]
        arguments = ", ".join(
            ["2" if name == "NTILE" else "x", *other_arguments][: len(signature.parameters)]
        )
        rows = f"UNNEST({self.add_column(f'ARRAY<{type_name}>')}) AS x WITH OFFSET AS pos"
        if name in AGGREGATES and self.rng.random() < 0.7:
            distinct = "DISTINCT " * (name in ("COUNT", "SUM", "AVG") and self.rng.random() < 0.3)
            return (
                f"(SELECT {name}({distinct}{arguments}{' ORDER BY pos' * name.endswith('_AGG')}) FROM {rows})"
            )
        if "PERC" in name and signature.parameters:
            window = ""
        else:
            window = "ORDER BY x" if not arguments and name != "ROW_NUMBER" else "ORDER BY pos"
        return f"ARRAY(SELECT AS STRUCT {name}({arguments}) OVER ({window}) AS v FROM {rows} ORDER BY pos)"
