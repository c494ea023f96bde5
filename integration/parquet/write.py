"""Writes Parquet files that are easy to misread.

Usage: write.py FOLDER
"""

import sys
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import polars
import pyarrow
import pyarrow.parquet


def main(folder: Path) -> None:
    # With small pages, Polars gets the range of each column wrong, or its count of NULLs.
    rows = 2000
    polars.DataFrame(
        [
            polars.Series("money", [Decimal(-(10**14))] + [Decimal(5)] * (rows - 1), polars.Decimal(38, 2)),
            polars.Series("ratio", [float("nan"), 0.5] + [7.0] * (rows - 2)),
        ]
    ).write_parquet(folder / "ranges.parquet", data_page_size=512)
    polars.DataFrame({"name": [None, "x"]}).write_parquet(folder / "nulls.parquet", data_page_size=1)

    (folder / "sparse").mkdir()
    polars.DataFrame({"id": [1], "n": [7]}).write_parquet(folder / "sparse/full.parquet")
    empty = polars.DataFrame({"id": range(rows), "n": polars.Series([None] * rows, dtype=polars.String)})
    empty.write_parquet(folder / "sparse/empty.parquet", data_page_size=512)

    took = timedelta(seconds=90)
    (folder / "durations").mkdir()
    polars.DataFrame({"took": [took], "laps": [[took, None]]}).write_parquet(folder / "durations/polars.parquet")
    for unit in ["s", "ms", "us", "ns"]:
        kind = pyarrow.duration(unit)
        columns = {"took": pyarrow.array([took], kind), "laps": pyarrow.array([[took, None]], pyarrow.list_(kind))}
        pyarrow.parquet.write_table(pyarrow.table(columns), folder / f"durations/{unit}.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
