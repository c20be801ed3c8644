import time
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifier.errors import BadInput
from classifier.kinds.date import Date
from classifier.kinds.date_columns import days_in_order
from classifier.kinds.date_order import OrderEvidence

WRITTEN = {
    "2024-01-31": "2024-01-31",
    "2024/1/31": "2024-01-31",
    "2024. 1. 31.": "2024-01-31",
    "20240131": "2024-01-31",
    "31.01.2024": "2024-01-31",
    "31. 1. 2024": "2024-01-31",
    "1/31/24": "2024-01-31",
    "31-12-50": "1950-12-31",
    "02/02/49": "2049-02-02",
    "31-Jan-24": "2024-01-31",
    "5-Jan-68": "1968-01-05",
    "31JAN2024": "2024-01-31",
    "Wednesday, January 31st, 2024": "2024-01-31",
    "3. März 2020": "2020-03-03",
    "mardi 7 juillet 2020": "2020-07-07",
    "2 de diciembre de 2020": "2020-12-02",
    "2024年1月31日": "2024-01-31",
    "２０２４年１月": "2024-01",
    "Feb 2020": "2020-02",
    "Monday, March 2024": "2024-03",
    "11/2019": "2019-11",
    "1999": "1999",
    "0800-12-25": "0800-12-25",
    "2024-01-31 00:00": "2024-01-31T00:00:00",
    "2024-01-31T10:15:07.25": "2024-01-31T10:15:07.250",
    "2024-01-31 10:15:07.123456789": "2024-01-31T10:15:07.123456",
    "1/31/2024 12:05:09 AM": "2024-01-31T00:05:09",
    "1/31/2024, 3:05\u202fPM": "2024-01-31T15:05:00",
    "31 Jan 2024 3pm": "2024-01-31T15:00:00",
    "Jan 31, 2024 at 3:05 p.m.": "2024-01-31T15:05:00",
    "10:15 31/01/2024": "2024-01-31T10:15:00",
    "20240131T101500Z": "2024-01-31T10:15:00Z",
    "2024-01-31 10:15:00 UTC": "2024-01-31T10:15:00Z",
    "2024-01-31T10:15:00-03:30": "2024-01-31T10:15:00-03:30",
    "2024-01-31 10:15:00+01": "2024-01-31T10:15:00+01:00",
    "2024/03/12 3:10:00 PM GMT+1": "2024-03-12T15:10:00+01:00",
    "2024/03/12 4:10:00 PM EST": "2024-03-12T16:10:00-05:00",
    "Wed Oct 10 20:19:24 +0000 2018": "2018-10-10T20:19:24Z",
    "10/Oct/2000:13:55:36 -0700": "2000-10-10T13:55:36-07:00",
    "Tue Mar 05 2024 10:00:00 GMT+0100 (Central European Time)": "2024-03-05T10:00:00+01:00",
}
REFUSED = {
    "01/02/2024": "may have the day or the month first: write 2024-01-02 or 2024-02-01",
    "01/02/2024 10:00": "may have the day or the month first",
    "4 March": "has no year",
    "2024-01-31 10:00 IST": "give its offset",
    **dict.fromkeys(
        ["01 02 2024", "010224", "1/2", "10:30", "12", "45000", "today", "Monday", "2023-02-29",
         "2024-13-01", "2024-01-31 25:00", "2024-01-31 10:00:61", "2024-01-31 10:00+99:00",
         "market 2020", "before 2020-01-01", "1.2.3", "10.1.12.13", "1e999 Jan", "9" * 150, "2020-21",
         "31/04/2024", "March 2024 10:00"],
        "is not a date",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("written", "iso"), WRITTEN.items())
def test_dates_as_people_write_them(written, iso):
    kind = Date({})
    assert kind.parse(written) == kind.parse(iso) == iso
    assert kind.decode(kind.encode([iso, None])) == [iso, None]


@pytest.mark.parametrize(("written", "problem"), REFUSED.items())
def test_nothing_is_guessed(written, problem):
    with pytest.raises(BadInput, match=problem):
        Date({}).parse(written)


def test_a_column_reads_as_its_cells_do():
    kind = Date({})
    cells = kind.read(pa.chunked_array([[*WRITTEN], [None, " ", *REFUSED]]))
    assert kind.decode(cells.stored) == [*WRITTEN.values(), *[None] * (len(REFUSED) + 2)]
    assert list(cells.problems) == list(range(len(WRITTEN) + 2, len(cells.stored)))
    assert all(part in said for part, said in zip(REFUSED.values(), cells.problems.values(), strict=True))


@given(st.datetimes(), st.none() | st.integers(-1439, 1439))
def test_any_moment_comes_back_exactly(moment, minutes):
    moment = moment.replace(tzinfo=None if minutes is None else timezone(timedelta(minutes=minutes)))
    kind = Date({})
    stored = kind.encode([kind.parse(moment)])
    assert datetime.fromisoformat(kind.decode(stored)[0]).isoformat() == moment.isoformat()
    assert (kind.read(kind.export(stored)).stored == stored).all()


def test_arrow_dates_and_timestamps():
    kind, noon = Date({}), datetime(2024, 7, 1, 12, tzinfo=UTC)
    assert kind.decode(kind.read(pa.array([date(2024, 1, 31), None])).stored) == ["2024-01-31", None]
    zoned = pa.array([noon], pa.timestamp("ns", "+02:00"))
    assert kind.decode(kind.read(zoned).stored) == ["2024-07-01T14:00:00+02:00"]
    assert kind.read(pa.array([], pa.string())).stored.shape == (0, 4)


def test_the_machines_zone_changes_nothing(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        try:
            test_a_column_reads_as_its_cells_do()
        finally:
            patch.undo()
            time.tzset()


def test_a_remembered_order_settles_typed_dates():
    assert Date({"order": "dmy"}).parse("01/02/2024") == "2024-02-01"
    assert Date({"order": "mdy"}).parse("01/02/2024") == "2024-01-02"
    assert Date({"order": "ymd"}).parse("24/01/02") == "2024-01-02"
    assert Date({"order": "dmy"}).parse("2024-01-02") == "2024-01-02"
    with pytest.raises(BadInput, match=r"does not have the day first.*write 2024-12-31"):
        Date({"order": "dmy"}).parse("12/31/2024")


def test_serials_and_unix_times():
    parsed = map(Date({"serials": True}).parse, [45322, "45322,520833", "1706696100", "1706696100250"])
    assert [*parsed] == [
        "2024-01-31",
        "2024-01-31T12:30:00",
        "2024-01-31T10:15:00Z",
        "2024-01-31T10:15:00.250Z",
    ]


def gaps(one, other):
    """Days apart, then the gap in the year, in the week and in the day."""
    kind = Date({})
    apart = np.subtract(*kind.measure(kind.encode([one, other])))
    return pytest.approx([abs(apart[0]), *np.hypot(apart[1::2], apart[2::2])], abs=1e-9)


def chord(turns):
    return 2 * np.sin(np.pi * turns)


def test_the_parts_wrap_round():
    assert gaps("2023-12-31T23:00:00", "2024-01-01T01:00:00") == [
        1 / 12,
        chord(1 / 365),
        chord(1 / 7),
        chord(1 / 12),
    ]
    assert gaps("2018-01-01", "2024-01-01") == [2191, 0, 0, 0]
    assert np.isnan(Date({}).measure(Date({}).encode([None]))).all()


def test_a_zone_moves_only_the_time_elapsed():
    assert gaps("2024-03-05T09:00:00+09:00", "2024-03-05T09:00:00Z") == [9 / 24, 0, 0, 0]
    assert gaps("2024-03-05T09:00:00", "2024-03-05T09:00:00Z") == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("value", "days"), [("1970", (0, 365)), ("1970-02", (31, 59)), ("1970-01-02", (1, 2))]
)
def test_a_date_without_a_time_lasts_until_the_next(value, days):
    first, last = Date({}).bounds(value)
    assert first == days[0]
    assert days[1] - 1e-9 < last < days[1]


@pytest.mark.parametrize(
    ("texts", "order"),
    [
        (["01/02/2024", "13/02/2024"], "dmy"),
        (["01/02/24 10:00", "02/13/24 11:00"], "mdy"),
        (["15/01/24", "20/02/24", "31/04/24", *(f"{day}/05/24" for day in range(1, 20))], "dmy"),
        (["99/01/02", "98/12/31"], "ymd"),
        (["2024-01-02", "3 Feb 2024", "05/05/2024"], ""),
    ],
)
def test_the_order_that_a_column_proves(texts, order):
    assert OrderEvidence(texts).settle() == order


@pytest.mark.parametrize("texts", [["01/02/2024", "01/03/2024"], ["24/01/15", "24/01/31", "24/02/03"]])
def test_an_open_order_is_asked_for_unless_it_is_remembered(texts):
    with pytest.raises(BadInput, match="Say which order"):
        OrderEvidence(texts).settle()
    assert OrderEvidence(texts).settle("dmy") == "dmy"


def test_a_column_that_contradicts_the_remembered_order():
    with pytest.raises(
        BadInput, match="“02/13/2024” has the month first, but earlier dates had the day first"
    ):
        OrderEvidence(["01/02/2024", "02/13/2024"]).settle("dmy")


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y %H:%M", "%Y%m%d", "%d-%b-%y", "%A, %B %d, %Y %I:%M %p",
     "%Y-%m-%dT%H:%M:%S+02:00", "%Y年%m月%d日", "%d%b%Y"],
)  # fmt: skip
def test_dates_come_in_order_however_they_are_written(spelling):
    moments = [datetime(1998, 11, 2) + timedelta(days=9 * step, hours=5 * step) for step in range(80)]
    assert (np.diff(days_in_order([each.strftime(spelling) for each in moments])) > 0).all()


@pytest.mark.parametrize(
    "texts",
    [
        ["12:05 am", "9:00 am", "12:05 pm", "1:00 pm"],
        ["11/2019", "2020-01", "Feb 2020"],
        ["2020-01-01T12:00+05:00", "2020-01-01T08:00Z"],
    ],
)
def test_times_of_day_months_and_zones_come_in_order(texts):
    assert (np.diff(days_in_order(texts)) > 0).all()


def test_other_texts_have_no_place_in_time():
    texts = ["", "P-17", "A100-3", "12", "2001", "99/99/99", "9" * 5000, "1001-1x"]
    assert np.isnan(days_in_order(texts)).all()
