from datetime import datetime, timedelta

import numpy as np
import pytest

from classifier.services.quality.chronology import read_dates

MOMENTS = [datetime(1998, 11, 2) + timedelta(days=9 * step, hours=5 * step) for step in range(80)]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y %H:%M", "%Y%m%d", "%d-%b-%y", "%A, %B %d, %Y %I:%M %p",
     "%Y-%m-%dT%H:%M:%S+02:00", "%Y年%m月%d日", "%d%b%Y"],
)  # fmt: skip
def test_dates_come_in_order_however_they_are_written(spelling):
    assert (np.diff(read_dates([each.strftime(spelling) for each in MOMENTS])) > 0).all()


@pytest.mark.parametrize(
    "texts",
    [
        ["12:05 am", "9:00 am", "12:05 pm", "1:00 pm"],
        ["3. März 2020", "1. Mai 2020", "mardi 7 juillet 2020", "2 dic 2020"],
        ["11/2019", "2020-01", "Feb 2020"],
        ["2020-01-01T12:00+05:00", "2020-01-01T08:00Z"],
    ],
)
def test_times_of_day_months_and_zones(texts):
    assert (np.diff(read_dates(texts)) > 0).all()


def test_other_texts_are_no_dates():
    assert np.isnan(read_dates(["", "P-17", "A100-3", "12", "99/99/99", "9" * 5000, "1001-1x"])).all()
