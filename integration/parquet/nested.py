"""Writes files of random nested schemas, says what queries on them give, and checks their exports.

    nested.py write FOLDER    writes N.parquet, and prints the cases of each as JSON
    nested.py check FOLDER    reads each N-*.parquet, and fails unless it holds what N.parquet does
"""

import datetime
import json
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

SCHEMAS = 24


@dataclass
class Scalar:
    """A value as Python holds it, as PostgreSQL prints it, and as JSON."""

    python: object
    text: str
    json: str


@dataclass
class Shape:
    """A scalar type, which has values, or else a struct, a list or a map, which have members."""

    form: str
    arrow: Any
    values: list[Scalar] = field(default_factory=list)
    members: dict[str, "Shape"] = field(default_factory=dict)


def numbers(name: str, arrow: Any, parse: Callable[[str], object], *texts: str) -> Shape:
    def as_json(text: str) -> str:
        return {"-0": "0"}.get(text, f"{Decimal(text):f}") if text[-1].isdigit() else f'"{text}"'

    return Shape(name, arrow, [Scalar(parse(t), t, as_json(t)) for t in texts])


def strings(name: str, arrow: Any, parse: Callable[[str], object], *texts: str) -> Shape:
    return Shape(name, arrow, [Scalar(parse(t), t, json.dumps(t, ensure_ascii=False)) for t in texts])


def moments(name: str, zone: str | None, *texts: str) -> Shape:
    values = [datetime.datetime.fromisoformat(t) for t in texts]
    scalars = [Scalar(v, t, f'"{v.isoformat()}"') for v, t in zip(values, texts, strict=True)]
    return Shape(name, pa.timestamp("us", zone), scalars)


KEYS = [
    strings("text", pa.string(), str, "", "k", "null", 'a "long" key, in ünïcode'),
    numbers("integer", pa.int32(), int, "0", "7", "-2147483648", "10"),
    numbers("numeric", pa.decimal128(9, 2), Decimal, "1.50", "-0.01", "9999999.99"),
    strings("date", pa.date32(), datetime.date.fromisoformat, "0001-01-01", "2024-02-29"),
]
SCALARS = [
    *KEYS,
    Shape("boolean", pa.bool_(), [Scalar(True, "true", "true"), Scalar(False, "false", "false")]),
    numbers("smallint", pa.int16(), int, "1", "-32768"),
    numbers("bigint", pa.int64(), int, "9007199254740993", "-9223372036854775808", "3"),
    numbers("numeric", pa.decimal128(30, 4), Decimal, "0.5000", "-1234567890123456789012.0001"),
    numbers("real", pa.float32(), float, "0.1", "NaN", "-3e+20"),
    numbers("double precision", pa.float64(), float, "0.1", "-0", "NaN", "-Infinity", "1e-07", "1e+300"),
    strings("bytea", pa.binary(), lambda t: bytes.fromhex(t[2:]), "\\x", "\\x00ff22"),
    strings("time without time zone", pa.time64("us"), datetime.time.fromisoformat, "00:00:00", "23:59:59.999999"),
    moments("timestamp without time zone", None, "1969-12-31 23:59:59.999999", "2024-01-01 00:00:00"),
    moments("timestamp with time zone", "UTC", "1900-01-01 12:00:00+00", "2024-06-01 00:00:00.000001+00"),
]


def draw_shape(rng: random.Random, depth: int, form: str | None = None) -> Shape:
    form = form or (rng.choice(["struct", "struct", "list", "map", "", ""]) if depth else "")
    if form == "struct":
        names = rng.sample(["b", "aa", "a", "Name", "two words", "count"], rng.randint(1, 3))
        fields = {name: draw_shape(rng, depth - 1) for name in names}
        return Shape(form, pa.struct({name: s.arrow for name, s in fields.items()}), members=fields)
    if form == "list":
        element = draw_shape(rng, depth - 1, "struct" if depth == 3 else None)
        return Shape(form, pa.list_(element.arrow), members={"element": element})
    if form == "map":
        key, value = rng.choice(KEYS), draw_shape(rng, depth - 1)
        return Shape(form, pa.map_(key.arrow, value.arrow), members={"key": key, "value": value})
    return rng.choice(SCALARS)


def draw(rng: random.Random, shape: Shape) -> Any:
    """Returns None, a Scalar, a list, or a dictionary by a field's name or a key's text."""
    if rng.random() < 0.15:
        return None
    if shape.form == "struct":
        return {name: draw(rng, member) for name, member in shape.members.items()}
    if shape.form == "list":
        return [draw(rng, shape.members["element"]) for _ in range(rng.choice([0, 1, 2, 4]))]
    if shape.form == "map":
        keys = rng.sample(shape.members["key"].values, rng.randint(0, 2))
        return {key.text: draw(rng, shape.members["value"]) for key in keys}
    return rng.choice(shape.values)


def member(shape: Shape, name: str) -> Shape:
    return shape.members[{"struct": name, "map": "value"}[shape.form]]


def to_python(shape: Shape, value: Any) -> object:
    if value is None or isinstance(value, Scalar):
        return value and value.python
    if shape.form == "list":
        return [to_python(shape.members["element"], element) for element in value]
    members = {name: to_python(member(shape, name), v) for name, v in value.items()}
    if shape.form == "struct":
        return members
    keys = {key.text: key.python for key in shape.members["key"].values}
    return [(keys[text], v) for text, v in members.items()]


def to_json(value: Any) -> str:
    if value is None or isinstance(value, Scalar):
        return value.json if value else "null"
    if isinstance(value, list):
        return "[" + ", ".join(map(to_json, value)) + "]"
    names = sorted(value, key=lambda name: (len(name.encode()), name.encode()))
    return "{" + ", ".join(f"{json.dumps(n, ensure_ascii=False)}: {to_json(value[n])}" for n in names) + "}"


def unquoted(value: Any) -> str:
    text = to_json(value)
    return str(json.loads(text)) if text.startswith('"') else text


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


MISSING = object()


@dataclass
class Part:
    """A part of the column in both spellings, with the ID and the value of each row that has one."""

    shape: Shape
    typed: str
    arrows: str
    rows: list[tuple[int, Any]]
    source: str = "@ AS t"
    order: str = "id"

    def step(self, shape: Shape, typed: str, arrow: str, take: Callable[[Any], Any]) -> "Part":
        rows = [(i, MISSING if v is None or v is MISSING else take(v)) for i, v in self.rows]
        return Part(shape, f"({self.typed}){typed}", f"{self.arrows}->{arrow}", rows, self.source, self.order)

    def case(self, expression: str, show: Callable[[Any], str], null: str | None = None) -> dict[str, object]:
        wanted = [{"id": i, "text": None if v is MISSING else null if v is None else show(v)} for i, v in self.rows]
        return {"select": f"SELECT id, ({expression})::text FROM {self.source}", "order": self.order, "rows": wanted}


def parts(rng: random.Random, part: Part) -> Iterator[Part]:
    yield part
    shape = part.shape
    if shape.form == "list":
        element, at = shape.members["element"], rng.randint(0, 1)
        yield from parts(rng, part.step(element, f"[{at + 1}]", str(at), lambda v: v[at] if at < len(v) else MISSING))
        name = f"e{len(part.order)}"
        rows = [(i, e) for i, v in part.rows if isinstance(v, list) for e in v]
        source = f"{part.source}, unnest({part.typed}) WITH ORDINALITY AS {name}s ({name}, n)"
        arrows = name if element.members and not is_array(element) else f"to_jsonb({name})"
        yield from parts(rng, Part(element, name, arrows, rows, source, f"{part.order}, {name}s.n"))
    elif shape.members:
        names = list(shape.members) if shape.form == "struct" else [rng.choice(shape.members["key"].values).text]
        for name in names:
            typed = f'."{name}"' if shape.form == "struct" else f"[{quote(name)}]"
            yield from parts(rng, part.step(member(shape, name), typed, quote(name), getter(name)))


def getter(name: str) -> Callable[[Any], Any]:
    return lambda value: value.get(name, MISSING)


def is_array(shape: Shape) -> bool:
    return shape.form == "list" and not shape.members["element"].members


def cases(rng: random.Random, part: Part) -> Iterator[dict[str, object]]:
    shape = part.shape
    yield part.case(f"to_jsonb({part.typed})", to_json)
    yield part.case(f"CASE WHEN {part.typed} IS NOT NULL THEN 1 END", lambda _: "1")
    before, arrow, last = part.arrows.rpartition("->")
    if arrow:
        yield part.case(f"{before}->>{last}", unquoted)
    # Element 0 of JSON's null is that null.
    if arrow and last != "0":
        yield part.case(part.arrows, to_json, null="null")
    if shape.form == "list" and not is_array(shape):
        yield part.case(f"jsonb_array_length({part.typed})", lambda v: str(len(v)))
    if shape.members:
        return
    yield part.case(part.typed, lambda v: str(v.text))
    yield part.case(f"CASE WHEN {part.typed} IS NOT NULL THEN pg_typeof({part.typed})::text END", lambda _: shape.form)
    if arrow:
        yield part.case(f"({before}->>{last})::{shape.form}", lambda v: "0" if v.text == "-0" else str(v.text))
    sought = rng.choice(shape.values)
    source = f"{part.source} JOIN (VALUES (1)) one ON {part.typed} = {quote(sought.text)}"
    # The join must see every table before it.
    source = source.replace(", unnest", " CROSS JOIN unnest")
    found = Part(shape, part.typed, "", [(i, v) for i, v in part.rows if v is sought], source, part.order)
    yield found.case(part.typed, lambda v: str(v.text))


def write(folder: Path) -> None:
    files = []
    for seed in range(SCHEMAS):
        rng = random.Random(seed)
        shape = draw_shape(rng, 3, ["struct", "list", "struct", "map"][seed % 4])
        # A table keeps a few rows in its log, and more in a file.
        values = [draw(rng, shape) for _ in range(2600 if seed % 3 == 0 else 50)]
        column = pa.array([to_python(shape, v) for v in values], shape.arrow)
        pq.write_table(
            pa.table({"id": range(len(values)), "c": column}),
            folder / f"{seed}.parquet",
            row_group_size=rng.choice([20, 2500] if len(values) < 100 else [700, 2500]),
            data_page_size=rng.choice([1, 1 << 20]),
            write_batch_size=rng.choice([3, 1024]),
            data_page_version=rng.choice(["1.0", "2.0"]),
            use_dictionary=rng.random() < 0.6,
            write_page_index=True,
        )
        whole = Part(shape, "c", "c", list(enumerate(values)))
        files.append([case for part in parts(rng, whole) for case in cases(rng, part)])
    json.dump(files, sys.stdout)


def canonical(arrow: Any, value: Any) -> object:
    """Orders the entries of maps, and lets NaN equal itself."""
    if value is None:
        return None
    if pa.types.is_map(arrow):
        return {repr(key): canonical(arrow.item_type, item) for key, item in value}
    if pa.types.is_list(arrow):
        return [canonical(arrow.value_type, element) for element in value]
    if pa.types.is_struct(arrow):
        return {f.name: canonical(f.type, value[f.name]) for f in arrow}
    return repr(value)


def check(folder: Path) -> None:
    for seed in range(SCHEMAS):
        original = pq.read_table(folder / f"{seed}.parquet")["c"]
        wanted = [canonical(original.type, v) for v in original.to_pylist()]
        exports = sorted(folder.glob(f"{seed}-*.parquet"))
        if not exports:
            sys.exit(f"schema {seed} was not exported")
        for path in exports:
            exported = pq.read_table(path).sort_by("id")["c"]
            if exported.type != original.type:
                sys.exit(f"{path} has the type {exported.type}, not {original.type}")
            for row, (value, expected) in enumerate(zip(exported.to_pylist(), wanted, strict=True)):
                if canonical(exported.type, value) != expected:
                    sys.exit(f"row {row} of {path} is {value}, not {expected}")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
