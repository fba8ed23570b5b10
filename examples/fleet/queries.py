"""What both runners share: the command line, the `figures` view and the output."""

import argparse
import csv
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

# The names of the columns, and the rows.
Result = tuple[Sequence[str], Iterable[Sequence[object]]]
Engine = Callable[[str], Result]


def main(connect: Callable[[str], Engine]) -> None:
    """`connect` makes the views `transactions` and `buckets` over a folder."""
    parser = argparse.ArgumentParser(description="Prints the result of each query as CSV.")
    parser.add_argument("folder", help="what `arm-report export --to parquet` filled")
    parser.add_argument("query", nargs="+", type=argparse.FileType(encoding="utf-8-sig"))
    arguments = parser.parse_args()

    run = connect(arguments.folder)
    run(Path(__file__).with_name("figures.sql").read_text())
    out = csv.writer(sys.stdout, lineterminator="\n")
    for number, query in enumerate(arguments.query):
        columns, rows = run(query.read())
        if number > 0:
            print()
        out.writerow(columns)
        out.writerows(map(spreadsheet_safe, row) for row in rows)


def spreadsheet_safe(cell: object) -> object:
    """Keeps a name from being taken for a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
