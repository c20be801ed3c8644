"""Made-up tables whose rows are related, or only seem so. Each gives the rows to import, and new ones."""

import csv
import io
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np


class Made(NamedTuple):
    header: list[str]
    rows: list[list]  # the label is last
    new_rows: list[list]

    def shuffled(self):
        order = np.random.default_rng(0).permutation(len(self.rows))
        return self._replace(rows=[self.rows[at] for at in order])

    def without(self, heading):
        at = self.header.index(heading)
        header, *rows = ([*row[:at], *row[at + 1 :]] for row in [self.header, *self.rows, *self.new_rows])
        return Made(header, rows[: len(self.rows)], rows[len(self.rows) :])

    def text(self, *, new=False):
        text = io.StringIO()
        csv.writer(text).writerows([self.header, *(self.new_rows if new else self.rows)])
        return text.getvalue()


def _cut(header, rows, at):
    return Made([*header, "label"], rows[:at], rows[at:])


def visits(heading="animal_id", code="{}", *, subjects=120, repeats=5, noise=0.3, signal=0.0, seed=0):
    """Each subject has an exact birth weight, and measurements that vary about its own. As many are new."""
    random, rows = np.random.default_rng(seed), []
    for subject in range(2 * subjects):
        own, born = random.normal(size=5), round(random.uniform(2, 5), 5)
        label = "sick" if signal * own[0] + random.normal() > 0 else "well"
        for visit in range(repeats):
            measured = (own + noise * random.normal(size=5)).round(3).tolist()
            rows.append([code.format(subject + 100, visit), born, *measured, label])
    return _cut([heading, "born", *"pqrst"], rows, subjects * repeats)


def walk(spelling="%Y-%m-%d", heading="when", *, count=900, seed=0):
    """Three random walks. The label says whether the first is higher 15 days on, which nothing foretells."""
    levels = (100 + np.random.default_rng(seed).normal(size=(count + 15, 3)).cumsum(axis=0)).round(2)
    days = [(datetime(2019, 3, 1, 9, 30) + timedelta(days=day)).strftime(spelling) for day in range(count)]
    rows = [
        [text, *levels[day].tolist(), "rise" if levels[day + 15, 0] > levels[day, 0] else "fall"]
        for day, text in enumerate(days)
    ]
    return _cut([heading, "north", "south", "east"], rows, count * 2 // 3)


def payments(*, count=1200, seed=0):
    """A bank export in order of date. The payee tells the category, and has its usual amount."""
    random = np.random.default_rng(seed)
    usual, balance, rows = random.lognormal(3, 1, 50), 5000.0, []
    for row, payee in enumerate(random.choice(50, count, p=(odds := 1 / np.arange(3, 53)) / odds.sum())):
        amount = round(usual[payee] * random.lognormal(0, 0.1 * (payee % 3)), 2)
        balance += 30 - amount
        day = datetime(2024, 1, 1) + timedelta(days=row // 3)
        rows.append([f"{day:%d/%m/%Y}", f"Shop {payee}", amount, round(balance, 2), f"kind {payee % 7}"])
    return _cut(["date", "payee", "amount", "balance"], rows, count * 2 // 3)


def independent(*, sort_by=(), count=900, seed=0):
    """Correlated measurements, sorted by the columns at these places and then given dates in order."""
    random = np.random.default_rng(seed)
    values = (random.normal(size=(count, 1)) + 0.4 * random.normal(size=(count, 3))).round(3)
    labels = np.where(values[:, 0] + 0.5 * random.normal(size=count) > 0, "high", "low").tolist()
    rows, kept = [[*row, label] for row, label in zip(values.tolist(), labels, strict=True)], count * 2 // 3
    rows[:kept] = sorted(rows[:kept], key=lambda row: [row[at] for at in sort_by])
    days = (f"{datetime(2020, 1, 1) + timedelta(days=day):%Y-%m-%d}" for day in range(count))
    return _cut(["entered", *"uvw"], [[day, *row] for day, row in zip(days, rows, strict=True)], kept)


# By name: the split that a default import should find, and the table.
TABLES = {
    "visits with an id": ("groups", lambda seed: visits(seed=seed)),
    "visits that tell the label, shuffled": ("groups", lambda seed: visits(signal=2, seed=seed).shuffled()),
    "visits with a code that is a feature": (
        "groups",
        lambda seed: visits("tube", "T{}", seed=seed).without("born"),
    ),
    "visits with numbered codes, shuffled": (
        "groups",
        lambda seed: visits("ref", "A{}-{}", seed=seed).without("born").shuffled(),
    ),
    "visits with no id, shuffled": ("groups", lambda seed: visits(seed=seed).without("animal_id").shuffled()),
    "noisy readings in turn": ("groups", lambda seed: visits(seed=seed).without("animal_id").without("born")),
    "close readings, shuffled": (
        "groups",
        lambda seed: visits(noise=0.03, seed=seed).without("animal_id").without("born").shuffled(),
    ),
    "walk": ("time", lambda seed: walk(seed=seed)),
    "walk with no dates": ("time", lambda seed: walk(seed=seed).without("when")),
    "walk, 31.12.19, shuffled": ("time", lambda seed: walk("%d.%m.%y", "Tag", seed=seed).shuffled()),
    "walk, Dec 31, 2019, shuffled": ("time", lambda seed: walk("%b %d, %Y %I:%M %p", seed=seed).shuffled()),
    "payments": ("rows", lambda seed: payments(seed=seed)),
    "independent, with dates in order": ("rows", lambda seed: independent(seed=seed)),
    "independent, sorted by label": ("rows", lambda seed: independent(sort_by=[3], seed=seed)),
    "independent, sorted by a feature": ("rows", lambda seed: independent(sort_by=[0], seed=seed)),
    "independent, sorted by both": ("rows", lambda seed: independent(sort_by=[3, 1], seed=seed)),
}
