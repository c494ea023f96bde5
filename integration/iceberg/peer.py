"""Reads and writes the tables of a REST catalog with pyiceberg.

Each line of input is a JSON array: the name of a method of Peer, and its arguments.
Each line of output is the error that it has met, or is empty.
Rows come and go as Parquet files.
"""

import json
import sys

import pyarrow.parquet as pq
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import CommitFailedException


class Peer:
    """Another engine on the namespace sales."""

    def __init__(self, uri: str, properties: dict[str, str]) -> None:
        self.catalog = RestCatalog("lake", uri=uri, **properties)

    def read(self, name: str, condition: str, path: str) -> None:
        """Copies the rows for which a condition holds to a file."""
        table = self.catalog.load_table(("sales", name))
        pq.write_table(table.scan(row_filter=condition).to_arrow(), path)

    def create(self, name: str, path: str) -> None:
        """Makes an empty table like a file, partitioned by its column label."""
        table = self.catalog.create_table(("sales", name), pq.read_schema(path))
        with table.update_spec() as spec:
            spec.add_identity("label")

    def append(self, name: str, path: str) -> None:
        """Adds the rows of a file, however many others commit first."""
        while True:
            try:
                self.catalog.load_table(("sales", name)).append(pq.read_table(path))
                return
            except CommitFailedException:
                continue

    def delete(self, name: str, condition: str) -> None:
        """Deletes rows, by rewriting their files."""
        self.catalog.load_table(("sales", name)).delete(condition)


def main() -> None:
    peer = Peer(sys.argv[1], json.loads(sys.argv[2]))
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        try:
            getattr(peer, method)(*arguments)
            print(flush=True)
        except Exception as error:  # noqa: BLE001 - the test reports it
            print(repr(error).replace("\n", " "), flush=True)


if __name__ == "__main__":
    main()
