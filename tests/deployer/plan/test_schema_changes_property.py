"""Mutates random nested schemas of populated tables, follows each plan, and checks every value by name."""

from dataclasses import dataclass, field
from itertools import count
from random import Random

import pytest

SCALAR_TYPES = ("INT64", "INT64", "STRING", "STRING", "NUMERIC")
CONVERSIONS = {"INT64": ("NUMERIC", "STRING"), "NUMERIC": ("STRING", "INT64"), "STRING": ("INT64",)}
MAX_DEPTH = 3


@dataclass
class Field:
    """A column or nested field. `id` identifies it across renames, and keys its values in a row."""

    id: int
    name: str
    type: str
    is_array: bool = False
    fields: list = field(default_factory=list)
    description: str = ""
    renamed_from: str = ""


class SchemaGenerator:
    def __init__(self, seed):
        self.random, self.ids = Random(seed), count(1)

    def generate_field(self, depth):
        field_id, is_array = next(self.ids), self.random.random() < 0.3
        if depth < MAX_DEPTH and self.random.random() < 0.5:
            fields = [self.generate_field(depth + 1) for _ in range(self.random.randint(2, 3))]
            return Field(field_id, f"f{field_id}", "STRUCT", is_array, fields)
        return Field(field_id, f"f{field_id}", self.random.choice(SCALAR_TYPES), is_array)

    def generate_value(self, column):
        """Every scalar is a distinct integer, which survives all of CONVERSIONS and exposes any swap."""

        def generate_element():
            if column.type == "STRUCT":
                return {nested.id: self.generate_value(nested) for nested in column.fields}
            return next(self.ids)

        if column.is_array:
            return [generate_element() for _ in range(self.random.randrange(4))]
        return None if self.random.random() < 0.15 else generate_element()

    def mutate_fields(self, fields, depth=0):
        structs = [candidate for candidate in fields if candidate.fields]
        if structs and self.random.random() < 0.7:
            self.mutate_fields(self.random.choice(structs).fields, depth + 1)
            return
        target = self.random.choice(fields)
        match self.random.choice(
            ["append", "append", "insert", "drop", "shuffle", "rename", "retype", "describe"]
        ):
            case "append":
                fields.append(self.generate_field(depth + 1))
            case "insert":
                fields.insert(self.random.randrange(len(fields)), self.generate_field(depth + 1))
            case "drop" if len(fields) > 1:
                fields.remove(target)
            case "shuffle":
                self.random.shuffle(fields)
            case "rename" if not target.renamed_from:
                target.renamed_from, target.name = target.name, f"f{next(self.ids)}"
            case "retype" if target.type in CONVERSIONS:
                target.type = self.random.choice(CONVERSIONS[target.type])
            case _:
                target.description = f"Text {next(self.ids)}"


def format_type(column, with_attributes):
    sql = column.type
    if column.fields:
        sql = f"STRUCT<{format_fields(column.fields, with_attributes)}>"
    return f"ARRAY<{sql}>" if column.is_array else sql


def format_fields(fields, with_attributes):
    lines = []
    for index, column in enumerate(fields, 1):
        line = f"{column.name} {format_type(column, with_attributes)}"
        if with_attributes and column.description:
            line += f" OPTIONS (description = '{column.description}')"
        line += "," if index < len(fields) else ""
        if with_attributes and column.renamed_from:
            line += f"  -- renamed from {column.renamed_from}"
        lines.append(f"{line}\n")
    return "".join(lines)


def format_literal(column, value):
    def format_element(element):
        if column.fields:
            return (
                f"STRUCT({', '.join(format_literal(nested, element[nested.id]) for nested in column.fields)})"
            )
        return f"CAST({element} AS {column.type})"

    data_type = format_type(column, with_attributes=False)
    if column.is_array:
        return f"{data_type}[{', '.join(map(format_element, value))}]"
    return f"CAST(NULL AS {data_type})" if value is None else format_element(value)


def build_expected_record(fields, values):
    """Return the JSON that `deploy sql` must print for `values`. A field that was added is NULL or empty."""

    def convert_element(column, element):
        if element is None or not column.fields:
            return element if element is None or column.type == "INT64" else str(element)
        return build_expected_record(column.fields, element)

    return {
        column.name: [convert_element(column, element) for element in values.get(column.id, [])]
        if column.is_array
        else convert_element(column, values.get(column.id))
        for column in fields
    }


def clear_renames(fields):
    for column in fields:
        column.renamed_from = ""
        clear_renames(column.fields)


def follow_plan(project):
    """Run the SQL of every refusal and note, and apply, until the plan is empty."""
    for _ in range(5):  # At most: a refusal, updates, a repartitioning, its keys, and the empty plan.
        changes = project.run_deploy_json("plan")["changes"]
        changes = [change for change in changes if change["action"] != "unmanaged"]
        if not changes:
            return
        if sql := next((change["manual_sql"] for change in changes if change["manual_sql"]), None):
            project.query_records(sql)
        else:
            project.run_deploy("apply")
    pytest.fail(f"The plan does not converge: {changes}")


def check_random_migrations(project, seed):
    generator = SchemaGenerator(seed)
    fields = [generator.generate_field(1) for _ in range(3)]
    rows = [{column.id: generator.generate_value(column) for column in fields} for _ in range(4)]
    partitionings = ["", "PARTITION BY day", "PARTITION BY day OPTIONS (require_partition_filter = TRUE)"]
    partitionings.append(partitionings[-1].replace("BY day", "BY DATE_TRUNC(day, MONTH)"))

    def write_table():
        key = generator.random.choice(["", "PRIMARY KEY NOT ENFORCED"])
        columns = f"id INT64 {key}, day DATE,\n{format_fields(fields, with_attributes=True)}"
        project.write_table("t", f"({columns}) {generator.random.choice(partitionings)}")

    write_table()
    project.run_deploy("apply")
    values = (
        f"({index}, '2024-01-31', {', '.join(format_literal(column, row[column.id]) for column in fields)})"
        for index, row in enumerate(rows)
    )
    project.query_records(f"INSERT DM.t VALUES {', '.join(values)}")
    for _ in range(3):
        clear_renames(fields)
        for _ in range(generator.random.randint(1, 3)):
            generator.mutate_fields(fields)
        write_table()
        follow_plan(project)
        actual = project.query_records(
            "SELECT * EXCEPT (id, day) FROM DM.t WHERE day = '2024-01-31' ORDER BY id"
        )
        assert actual == [build_expected_record(fields, row) for row in rows]


@pytest.mark.parametrize("seed", range(10))
def test_every_value_stays_under_its_name(project, seed):
    check_random_migrations(project, seed)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(10, 200))
def test_every_value_stays_under_its_name_for_many_seeds(project, seed):
    check_random_migrations(project, seed)
