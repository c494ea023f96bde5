"""Turns SQL into Substrait with DataFusion.

Usage: plans.py DATA QUERY.sql...

Each folder of Parquet files in DATA is a table. Each plan is written beside its query, as QUERY.pb.
"""

import sys
from pathlib import Path

from datafusion import SessionContext, substrait


def main(data: Path, queries: list[Path]) -> None:
    context = SessionContext()
    for table in {file.parent for file in data.glob("*/*.parquet")}:
        context.register_parquet(table.name, str(table))
    for query in queries:
        plan = substrait.Serde.serialize_bytes(query.read_text(), context)
        query.with_suffix(".pb").write_bytes(plan)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
