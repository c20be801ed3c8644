"""Every feature through every door that offers it, on tables that nothing was tuned on."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from benchmarks.doors import api, browser, commands, kinds
from benchmarks.doors.records import Records, sales, spectra, tickets
from benchmarks.doors.tables import Survey
from benchmarks.doors.timing import Timings
from benchmarks.measure import duration, print_table

SMALL, LARGE = Survey(500, 9, 3), Survey(100_000, 9, 3)
HUGE, WIDE, NOMINAL = Survey(1_000_000, 9, 3), Survey(3_000, 1_000, 0), Survey(100_000, 2, 28)
RECORDS = [
    Records(make, samples, suffix)
    for make, suffix in ((tickets, ".csv.gz"), (spectra, ".parquet"), (sales, ".parquet"))
    for samples in (500, 50_000)
]

Table = TypeVar("Table")


def report(door: Callable[[Table], Timings], tables: Sequence[Table], title: str) -> None:
    columns = [dict(door(table)) for table in tables]
    rows = ([feature, *(duration(column[feature]) for column in columns)] for feature in columns[0])
    print_table([title, *map(str, tables)], rows)


def main() -> None:
    report(api.sweep, [SMALL, LARGE, HUGE, WIDE, NOMINAL], "API")
    report(browser.sweep, [SMALL, LARGE], "In the browser")
    report(commands.sweep, [SMALL, LARGE], "From a shell")
    report(kinds.sweep, RECORDS, "Dates, texts, vectors, numbers and filters")
