"""The base rate of an outcome among past cases, and the cases nearest to a new one."""

import argparse
import csv
import re
import statistics
import sys
from collections import Counter
from pathlib import Path

Case = dict[str, str]
NEAREST = 3
FEW = 10
Z = 1.96


def plain(text: str) -> str:
    return " ".join(text.casefold().split())


def read(path: Path) -> list[Case]:
    lines = path.read_text(encoding="utf-8-sig").strip().splitlines(keepends=True)
    separator = max(",;\t", key="".join(lines[:1]).count)
    rows = [row for row in csv.reader(lines, delimiter=separator) if any(row)]
    if len(rows) < 2:
        sys.exit(f"{path} needs a row of headings, and a row for each case.")
    if long := next((row for row in rows if any(row[len(rows[0]) :])), None):
        sys.exit(f"The row {long[0]!r} has more cells than there are headings. Put quotes around a cell with a comma.")
    return [
        dict(zip(map(plain, rows[0]), [*map(str.strip, row), *[""] * len(rows[0])], strict=False)) for row in rows[1:]
    ]


def numbers(column: str, cells: list[str]) -> list[float] | None:
    """Read a column as numbers, or return None for words. A mix is refused, since either reading would mislead."""
    found = [re.fullmatch(r"[$€£]?(-?\d+(?:,\d{3})*(?:\.\d+)?) ?%?", cell) for cell in cells]
    if all(found):
        return [float(each[1].replace(",", "")) for each in found if each]
    if not any(found) and not any(re.fullmatch(r"-?[\d. ]+,\d+ ?[%€]?", cell) for cell in cells):  # As in 1.200,5.
        return None
    odd = cells[found.index(None)]
    sys.exit(
        f"The column {column!r} has numbers, and also {odd!r}. Write numbers like 1200.5, or leave the cell empty."
    )


def wilson(hits: int, count: int) -> tuple[float, float]:
    middle, spread = hits + Z**2 / 2, Z * (hits * (count - hits) / count + Z**2 / 4) ** 0.5
    return max(middle - spread, 0) / (count + Z**2), (middle + spread) / (count + Z**2)


def base_rate(outcome: str, cells: list[str]) -> list[str]:
    values = numbers(outcome, cells)
    if values and not set(values) <= {0, 1}:
        median, mean = statistics.median(values), statistics.fmean(values)
        return [f"median {median:,.2f}, mean {mean:,.2f}, from {min(values):,.2f} to {max(values):,.2f}"]
    lines = []
    for value, hits in Counter(map(plain, cells)).most_common():
        low, high = wilson(hits, len(cells))
        lines.append(f"{value}: {hits / len(cells):.0%} ({hits} of {len(cells)}; 95% interval {low:.0%} to {high:.0%})")
    return lines


def gaps(cases: list[Case], column: str, wanted: str) -> list[float]:
    """Return how far each case is from `wanted`, from 0 to 1.

    Numbers differ by their share of the column's range, and an empty cell is as far as can be.
    """
    cells = [wanted, *(case[column] for case in cases if case[column])]
    if not (values := numbers(column, cells)):
        return [float(plain(case[column]) != plain(wanted)) for case in cases]
    span, known = (max(values) - min(values)) or 1, dict(zip(cells, values, strict=True))
    return [abs(known[case[column]] - values[0]) / span if case[column] else 1 for case in cases]


def forecast(cases: list[Case], outcome: str, where: Case, like: Case) -> list[str]:
    if unknown := {outcome, *where, *like} - cases[0].keys():
        sys.exit(f"There is no column {min(unknown)!r}. The table has: {', '.join(cases[0])}.")
    alike = [case for case in cases if all(plain(case[column]) == plain(value) for column, value in where.items())]
    if not (closed := [case for case in alike if case[outcome]]):
        sys.exit("No past case of that class has an outcome, so there is no base rate. Try a wider class.")
    lines = [f"{len(closed)} past cases, and {len(alike) - len(closed)} still open."]
    lines += ["That is too few to lean on."] * (len(closed) < FEW)
    lines += base_rate(outcome, [case[outcome] for case in closed])
    distances = map(sum, zip(*(gaps(closed, *each) for each in like.items()), strict=True))
    for _, case in sorted(zip(distances, closed, strict=False), key=lambda each: each[0])[:NEAREST]:
        lines.append("Near: " + ", ".join(f"{column} {cell}" for column, cell in case.items() if cell))
    return lines


def pair(text: str) -> tuple[str, str]:
    column, value = text.split("=", 1)
    return plain(column), value.strip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--outcome", type=plain, required=True, metavar="COLUMN")
    for flag in ("--where", "--like"):
        parser.add_argument(flag, type=pair, action="append", default=[], metavar="COLUMN=VALUE")
    given = parser.parse_args()
    try:
        print("\n".join(forecast(read(given.table), given.outcome, dict(given.where), dict(given.like))))
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        sys.exit(f"{given.table} cannot be read as CSV in UTF-8: {error}")
