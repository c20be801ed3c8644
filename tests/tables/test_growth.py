"""No file takes much more work than its size warrants, whatever is in it."""

import random
import signal
import sys
from contextlib import contextmanager, suppress

import pytest

from classifier.errors import BadInput, TooLarge
from tests.tables.reading import read

# Just within what the csv module takes for one cell.
LONG = 120_000
# Of the processor's time, so a busy machine changes nothing. One pass over a file takes a small part of a
# second, and a pass for each character of a long cell takes minutes.
BUDGET = 10
PIECES = [
    *"10 .,:;-+_'\"\t\\/()%$#@{}|eéaT\u0301\u0316",
    *("1 ", "1,", "1.", "a.", "a ", " '", '""', "\u0301\u0316", "NA", "Total ", "http://", "a@", "\\'", "1h"),
]
PLACES = {
    "heading": "{0},y,kind\n1,2,a\n3,4,b\n",
    "quoted heading": '"{0}",y,kind\n1,2,a\n3,4,b\n',
    "title": "{0}\nx,y,kind\n1,2,a\n3,4,b\n",
    "below the header": "x,y,kind\n{0},{0},\n1,2,a\n3,4,b\n5,6,a\n",
    "among numbers": 'x,y,kind\n1,2,a\n3 kg,4,b\n5,6,a\n"{0}",7,b\n',
    "among texts": 'date,notes,kind\np,q,a\n"{0}","{0}","{0}"\np,q,b\n',
    "several separators": "x;y,z|kind\n{0};2,3|a\n{0};4,5|b\n",
    "aligned": "x  y  kind\n1  2  a\n3  4  b\n{0}\n5  6  a\n",
    "as R writes": '"x","kind"\nNA,"NA"\n1,"{0}"\n',
    "arff header": "@relation r\n@attribute {0} real\n@attribute kind {{{0}}}\n@data\n1,a\n",
    "arff row": "@relation r\n@attribute x real\n@attribute kind string\n@data\n1,a\n{0}\n",
}


class OverBudgetError(BaseException):
    pass


@contextmanager
def budget(about):
    def stop(*_):
        raise OverBudgetError(about)

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, BUDGET)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("place", PLACES)
def test_a_long_cell_is_read_or_briefly_refused(place):
    draw = random.Random(place)
    for piece in [" ", "1", "\u0301\u0316", *draw.sample(PIECES, 8)]:
        start, end = draw.choices(["", *PIECES], k=2)
        content = PLACES[place].format(start + piece * (LONG // len(piece)) + end + "x")
        with budget((start, piece, end)):
            try:
                said = read(content, skip_bad_rows=True).said
            except (BadInput, TooLarge) as refusal:
                said = refusal.message
        assert len(said) < 5000


def table(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


SHAPES = {
    "one heading for all": lambda n: table([["x"] * n, *([at] * n for at in range(3))]),
    "equal rows of text": lambda n: table([[f"c{at}" for at in range(n)], *[["p"] * n] * 3]),
    "copies of the label": lambda n: table([[f"c{at}" for at in range(n)], *[["p"] * n, ["q"] * n] * 4]),
    "subtotals": lambda n: "x,kind\n" + "".join(f"1,g{at}\n2,g{at}\n3,g{at} Total\n" for at in range(n)),
    "false totals": lambda n: "x,kind\n" + "".join(f"1,g{at}\n-7,g{at} Total\n" for at in range(n)),
    "many units": lambda n: table(
        [["x", "y", "kind"], *([f"1 u{chr(0x4E00 + at)}", 2, "a"] for at in range(n))]
    ),
    "footnotes": lambda n: "x,kind\n1,a\n2,b\n" + "\nnote\n" * n,
}


def steps(content):
    """How many lines of Python reading it runs."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        with suppress(BadInput):
            read(content, skip_bad_rows=True)
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_rows_or_columns_take_about_ten_times_the_steps(shape):
    read("x,kind\n1,a\n")
    assert steps(SHAPES[shape](200)) < 12 * steps(SHAPES[shape](20))
