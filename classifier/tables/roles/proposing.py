"""A role for each column of a table that starts a new dataset."""

import numpy as np

from classifier.kinds import KINDS
from classifier.tables import headings
from classifier.tables.cells.arrow import has_text
from classifier.tables.cells.texts import read_texts
from classifier.tables.headings import Hint
from classifier.tables.options import ColumnRole, RoleOptions
from classifier.tables.roles.guesses import are_codes, guess_role, may_be_numeric
from classifier.tables.roles.plan import CHOSEN, Choice, ColumnPlan, chosen_roles
from classifier.tables.table import Column, Table, read_as_numbers

# With fewer rows to a value than this, a column may agree with the label by chance.
ROWS_A_VALUE = 4
# Most columns are cleared within this many rows, by a value with two labels or by values that never recur.
FIRST_ROWS = 2000
# In a shorter table, one sample for each label may be just what is meant.
LONE_LABEL_ROWS = 20


def propose_roles(table: Table, options: RoleOptions) -> ColumnPlan:
    """The user's choices stand. If they name no label, the likeliest column is proposed."""
    table.rename(headings.made_unique(headings.unwrapped(column.name) for column in table.columns))
    chosen, keys = chosen_roles(table, options)
    given = dict.fromkeys(keys, ColumnRole.KEY) | chosen
    open_columns = [column for column in table.columns if column not in given]
    numeric = {
        column for column in open_columns if column.declared != ColumnRole.NOMINAL and may_be_numeric(column)
    }
    read_as_numbers(numeric, len(table))
    choices = {
        column: Choice(given[column], CHOSEN)
        if column in given
        else guess_role(column, try_numbers=column in numeric)
        for column in table.columns
    }
    plan = ColumnPlan(table, choices, keys)
    _set_aside_index(plan, open_columns)
    _set_aside_annotations(plan, open_columns)
    _keep_one_name(plan, chosen)
    if label := plan.only(ColumnRole.LABEL) or _propose_label(plan, open_columns):
        _compare_with_label(plan, label, chosen)
    _keep_a_feature(plan)
    return plan


def _set_aside_index(plan: ColumnPlan, open_columns: list[Column]) -> None:
    """pandas and R save the row numbers, in any order, or the row names under an empty heading."""
    first = plan.table.columns[0]
    if not plan.table.has_header or first.named or first not in open_columns:
        return
    role = plan.choices[first].role
    if role not in KINDS or len(first.cells.unique()) < len(plan.table):
        return
    if role == ColumnRole.NUMERIC and (first.numbers.values % 1 == 0).mean() > 0.5:
        plan.choices[first] = Choice(ColumnRole.EXTRA, "row numbers, under an empty heading")
    elif role == ColumnRole.NOMINAL and len(plan.features) > 2:
        plan.choices[first] = Choice(ColumnRole.NAME, "row names, under an empty heading")


def _set_aside_annotations(plan: ColumnPlan, open_columns: list[Column]) -> None:
    columns = plan.table.columns
    answers = headings.earlier_answers([column.name for column in columns])
    last_named = max((column.position for column in columns if column.named), default=len(columns))
    for column in open_columns:
        if column.position - 1 in answers:
            plan.choices[column] = Choice(ColumnRole.EXTRA, "answers from classifying this file")
        elif column.position > last_named and has_text(column.cells).mean() < 0.5:
            plan.choices[column] = Choice(ColumnRole.EXTRA, "a few cells beside the table, under no heading")


def _keep_one_name(plan: ColumnPlan, chosen: dict[Column, str]) -> None:
    names = sorted(plan.having(ColumnRole.NAME), key=lambda c: (c not in chosen, not Hint.NAME.fits(c.name)))
    for column in names[1:]:
        plan.choices[column] = Choice(ColumnRole.EXTRA, "names, but another column names the samples")


def _propose_label(plan: ColumnPlan, open_columns: list[Column]) -> Column | None:
    features = [column for column in open_columns if plan.choices[column].role in KINDS]
    if not features:
        return None
    few = [column for column in features if 1 < len(column.spread().unique()) <= 30]
    label = next((c for c in reversed(few) if Hint.LABEL.fits(c.name)), None) or (
        few[0] if few and few[-1] is not features[-1] else features[-1]
    )
    plan.choices[label] = Choice(ColumnRole.LABEL, "a guess: check that this is what you want to predict")
    return label


def _point_out_lone_labels(choice: Choice, labels: np.ndarray) -> None:
    """The sign that an id or a measurement was taken for the label."""
    sizes = np.bincount(labels[labels >= 0])
    if 2 * (sizes == 1).sum() > sizes.sum() >= LONE_LABEL_ROWS:
        choice.warning = (
            "has a different value in most rows, so it makes a poor label: a label is a category that "
            "several samples share, not an id or a measurement"
        )


def _compare_with_label(plan: ColumnPlan, label: Column, chosen: dict[Column, str]) -> None:
    labels = read_texts(label.cells, keep_case=None).codes
    _point_out_lone_labels(plan.choices[label], labels)
    features = plan.features
    left = len(features)
    for column in features:
        choice = plan.choices[column]
        if choice.role == ColumnRole.NUMERIC:
            values = column.numbers.values
        else:
            values = read_texts(column.cells, keep_case=None).codes.astype(np.float64)
            values[values < 0] = np.nan
        first = _pairing(values[:FIRST_ROWS], labels[:FIRST_ROWS])
        if first is None or first[1] > 0.9 * FIRST_ROWS:
            continue
        rows, different, label_count = _pairing(values, labels) or (0, 0, 0)
        if label_count < 2 or rows < ROWS_A_VALUE * different or 2 * rows < (labels >= 0).sum():
            continue
        recoded = different == label_count and (choice.role == ColumnRole.NOMINAL or are_codes(column))
        if recoded and column not in chosen and left > 1:
            left -= 1
            plan.choices[column] = Choice(ColumnRole.EXTRA, "the label, recoded")
        else:
            choice.warning = (
                "gives the label away: each of its values goes with one label only. "
                "Unless it is known before the label is, make it extra"
            )


def _pairing(values: np.ndarray, labels: np.ndarray) -> tuple[int, int, int] | None:
    """Counts of rows, values and labels, if each value goes with one label only."""
    both = ~np.isnan(values) & (labels >= 0)
    values, labels = values[both], labels[both]
    different, first, places = np.unique(values, return_index=True, return_inverse=True)
    if (labels[first][places] != labels).any():
        return None
    return len(values), len(different), len(np.unique(labels))


def _keep_a_feature(plan: ColumnPlan) -> None:
    """In a table with nothing else, a column that counts upward is what was measured."""
    if not plan.features:
        for column in plan.having(ColumnRole.EXTRA):
            if plan.choices[column].last_resort and column.named and not Hint.ROW_NUMBER.fits(column.name):
                plan.choices[column] = Choice(ColumnRole.NUMERIC, "numbers, and the table has no others")
