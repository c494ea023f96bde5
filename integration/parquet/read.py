"""Prints what pyarrow and Polars find in a folder of Parquet files.

Usage: read.py FOLDER

The output is a JSON object with, for each reader and column, its type and its values in the order of the column "id".
"""

import json
import sys

import polars
import pyarrow.parquet


def show(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, list):
        return "[" + ", ".join(show(element) for element in value) + "]"
    if isinstance(value, bytes):
        return value.hex()
    return str(value)


def describe(kind: object, values: list[object]) -> dict[str, object]:
    return {"type": str(kind), "values": [show(value) for value in values]}


def main(folder: str) -> None:
    table = pyarrow.parquet.read_table(folder)
    rows = sorted(table.to_pylist(), key=lambda row: row["id"])
    frame = polars.read_parquet(f"{folder}/*.parquet").sort("id")
    found = {
        "pyarrow": {field.name: describe(field.type, [row[field.name] for row in rows]) for field in table.schema},
        "polars": {column.name: describe(column.dtype, column.to_list()) for column in frame.get_columns()},
    }
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
