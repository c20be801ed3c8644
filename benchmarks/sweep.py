"""Every feature through every door that offers it, on tables that nothing was tuned on."""

from collections.abc import Callable, Sequence

from benchmarks.doors import api, browser, commands
from benchmarks.doors.tables import Survey
from benchmarks.doors.timing import Timings
from benchmarks.measure import duration, print_table

SMALL, LARGE = Survey(500, 9, 3), Survey(100_000, 9, 3)
HUGE, WIDE, NOMINAL = Survey(1_000_000, 9, 3), Survey(3_000, 1_000, 0), Survey(100_000, 2, 28)


def report(door: Callable[[Survey], Timings], surveys: Sequence[Survey], title: str) -> None:
    columns = [dict(door(survey)) for survey in surveys]
    rows = ([feature, *(duration(column[feature]) for column in columns)] for feature in columns[0])
    print_table([title, *map(str, surveys)], rows)


def main() -> None:
    report(api.sweep, [SMALL, LARGE, HUGE, WIDE, NOMINAL], "API")
    report(browser.sweep, [SMALL, LARGE], "In the browser")
    report(commands.sweep, [SMALL, LARGE], "From a shell")
