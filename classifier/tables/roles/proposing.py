"""A role for each column of a table that starts a new dataset."""

import numpy as np

from classifier.kinds import KINDS
from classifier.tables import headings
from classifier.tables.cells.arrow import has_text
from classifier.tables.cells.texts import read_texts
from classifier.tables.headings import Hint
from classifier.tables.options import ColumnRole, RoleOptions
from classifier.tables.roles.date_guesses import set_aside_open_dates
from classifier.tables.roles.guesses import are_codes, guess_role, may_be_numeric
from classifier.tables.roles.label_guesses import guess_label_kind, has_many_numbers
from classifier.tables.roles.plan import CHOSEN, Choice, ColumnPlan, chosen_roles
from classifier.tables.roles.sorted_dates import set_aside_sorted_dates
from classifier.tables.table import Column, Table, read_as_numbers
from classifier.values import quote

# With fewer rows to a value than this, a column may agree with the label by chance.
ROWS_A_VALUE = 4
# Most columns are cleared within this many rows, by a value with two labels or by values that never recur.
FIRST_ROWS = 2000
# In a shorter table, one sample for each label may be just what is meant.
LONE_LABEL_ROWS = 20
# A text takes as much memory as 512 numbers, so only so many are made features in case tuning wants them.
MOST_OPTIONAL_TEXTS = 8
OPTIONAL_TEXT_CELLS = 120_000
_PLAIN = (ColumnRole.NUMERIC, ColumnRole.NOMINAL)


def propose_roles(table: Table, options: RoleOptions) -> ColumnPlan:
    """The user's choices stand. If they name no label, the likeliest column is proposed."""
    table.rename(headings.made_unique(headings.unwrapped(column.name) for column in table.columns))
    chosen, keys = chosen_roles(table, options)
    plan = _guess_roles(table, chosen, keys)
    open_columns = [column for column in table.columns if column not in chosen and column not in keys]
    if label := plan.only(ColumnRole.LABEL) or _propose_label(plan, open_columns):
        plan.label_kind = options.label_kind or guess_label_kind(label)
        if plan.label_kind == "category":
            _compare_with_label(plan, label, chosen)
        set_aside_sorted_dates(plan, label, chosen)
        if not options.label_kind:
            _explain_label_kind(plan, label)
    return _settled(plan)


def propose_features(table: Table, chosen: dict[Column, str] | None = None) -> ColumnPlan:
    """For a table whose labels are kept elsewhere. The `chosen` roles stand."""
    return _settled(_guess_roles(table, chosen or {}, []))


def _guess_roles(table: Table, chosen: dict[Column, str], keys: list[Column]) -> ColumnPlan:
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
    set_aside_open_dates(plan, chosen)
    return plan


def _settled(plan: ColumnPlan) -> ColumnPlan:
    _keep_a_feature(plan)
    affordable = min(MOST_OPTIONAL_TEXTS, OPTIONAL_TEXT_CELLS // len(plan.table))
    longest_first = sorted(plan.unweighted, key=lambda column: -column.cells.nbytes)
    for column in longest_first[affordable:]:
        plan.choices[column] = Choice(ColumnRole.EXTRA, "free text, and too much of it to measure unasked")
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
    elif role == ColumnRole.NOMINAL and len(plan.having(*KINDS, ColumnRole.LABEL)) > 2:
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
        reason = "names, but another column names the samples"
        plan.choices[column] = Choice(ColumnRole.EXTRA, reason, last_resort=plan.choices[column].last_resort)


def _propose_label(plan: ColumnPlan, open_columns: list[Column]) -> Column | None:
    features = [column for column in open_columns if plan.choices[column].role in _PLAIN]
    if not features:
        return None
    few = [column for column in features if 1 < len(column.spread().unique()) <= 30]
    headed = [c for c in few if Hint.LABEL.fits(c.name)] + [c for c in features if Hint.TARGET.fits(c.name)]
    label = headed[-1] if headed else few[0] if few and few[-1] is not features[-1] else features[-1]
    plan.choices[label] = Choice(ColumnRole.LABEL, "a guess: check that this is what you want to predict")
    return label


def _explain_label_kind(plan: ColumnPlan, label: Column) -> None:
    if plan.label_kind == "number":
        plan.messages.append(
            f"{quote(label.name)} holds measurements, so a number will be predicted. If its values are "
            "categories, say so (option: label_kind)."
        )
    elif has_many_numbers(label):
        plan.messages.append(
            f"The numbers in {quote(label.name)} were taken for categories. If they are measurements, have "
            "a number predicted (option: label_kind)."
        )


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
    left = len(plan.features)
    for column in plan.having(*_PLAIN):
        choice = plan.choices[column]
        if choice.role == ColumnRole.NUMERIC:
            values = column.numbers.values
        else:
            values = read_texts(column.cells, keep_case=None).codes.astype(np.float64)
            values[values < 0] = np.nan
        first = _pairing(values[:FIRST_ROWS], labels[:FIRST_ROWS])
        if first is None or first[1] > 0.9 * FIRST_ROWS:
            continue
        whole = _pairing(values, labels) if len(labels) > FIRST_ROWS else first
        rows, different, label_count = whole or (0, 0, 0)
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
    order = values[both].argsort()
    values, labels = values[both][order], labels[both][order]
    repeats = values[1:] == values[:-1]
    if (repeats & (labels[1:] != labels[:-1])).any():
        return None
    return len(values), len(values) - int(repeats.sum()), int(np.count_nonzero(np.bincount(labels)))


def _keep_a_feature(plan: ColumnPlan) -> None:
    """In a table with nothing else, a column that counts upward is measured, or else the names are."""
    if plan.features:
        return
    spare = [column for column, choice in plan.choices.items() if choice.last_resort and column.named]
    texts = [column for column in spare if plan.choices[column].last_resort == ColumnRole.TEXT]
    counters = [column for column in spare if column not in texts and not Hint.ROW_NUMBER.fits(column.name)]
    measured = [column for column in counters if not (texts and Hint.ITEM.fits(column.name))] or texts
    for column in measured:
        plan.choices[column] = Choice(
            plan.choices[column].last_resort, "the table has nothing else to measure"
        )
