"""Held-out accuracy with a date as it is written, beside that with the date made into numbers by hand."""

import pandas as pd

from benchmarks.accuracy_tables import Table, imported
from benchmarks.measure import corpus_file, print_table
from benchmarks.r_tables import shuffled_from_r
from benchmarks.served import result_of, running
from tests.server import Client

ROWS = 3000
BANDS = ["low", "middle", "high"]
# Of R's package modeldata, in which hotel_rates is from version 1.2. Its other columns that were made from
# the date are left out, as are the stations that Chicago has beside the one to predict.
TABLES = {
    "hotel_rates": ("cbind(d[2:23], date=d$arrival_date)", "d$avg_price_per_room"),
    "Chicago": ("d[22:50]", "d$ridership"),
}


def read_tables() -> dict[str, pd.DataFrame]:
    """Shuffled. Each has a `date`, and a number cut into three equal bands as its label."""
    frames = {name: shuffled_from_r(name, "modeldata", *columns) for name, columns in TABLES.items()}
    frames["bikes"] = pd.read_csv(corpus_file("numbers/bikes.csv")).rename(columns={"datetime": "date"})
    return {
        name: frame[:ROWS].assign(label=pd.qcut(frame["label"][:ROWS], len(BANDS), BANDS))
        for name, frame in frames.items()
    }


def variants(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    dates, rest = pd.to_datetime(frame["date"]), frame.drop(columns="date")
    elapsed = rest.assign(elapsed=(dates - dates.min()) / pd.Timedelta(days=1))
    parts = elapsed.assign(season=dates.dt.dayofyear, weekday=dates.dt.dayofweek, hour=dates.dt.hour)
    return {"Without the date": rest, "Day number": elapsed, "Four numbers": parts, "The date": frame}


def held_out(api: Client, frame: pd.DataFrame) -> float:
    frame = frame[[*frame.columns.drop("label"), "label"]]
    table, right = Table(list(frame), frame.astype(str).mask(frame.isna(), "").to_numpy().tolist()), 0.0
    for kept, others in table.folds():
        result = result_of(api, f"{imported(api, kept)}classify-file/", files=others.as_upload())
        right += result["accuracy"] * len(others.rows)
    return 100 * right / len(table.rows)


def main() -> None:
    tables = {name: variants(frame) for name, frame in read_tables().items()}
    with running(workers=1) as (_, api):
        rows = [
            [name, *(f"{held_out(api, each):.1f}" for each in kinds.values())]
            for name, kinds in tables.items()
        ]
    print_table(["Table", *tables["bikes"]], rows)
