"""What a dataset will remember of a file."""

from collections.abc import Sequence

from msgspec.structs import replace

from classifier.tables.headings import find_own_heading
from classifier.tables.profile import Profile, RememberedColumn
from classifier.tables.roles.plan import ColumnPlan

MOST_ABSENT = 4096


def make_profile(
    plan: ColumnPlan, slots: Sequence[int], earlier: list[RememberedColumn], blanks: list[str], decimal: str
) -> Profile:
    """`slots` are those of the plan's features; `earlier` is what was remembered until now."""
    slot_of = dict(zip(plan.features, slots, strict=True))
    columns = []
    for column in plan.table.columns:
        choice, key = plan.choices[column], plan.keys.index(column) if column in plan.keys else None
        columns.append(RememberedColumn(column.name, choice.role, slot_of.get(column), choice.sign, key))
    names = {column.name for column in plan.table.columns}
    # A file that lacks a column, such as an export, must not make the dataset forget that column's role.
    absent = [replace(each, absent=True) for each in earlier if each.name not in names]
    if _names_new_key(plan, earlier):
        absent = [replace(each, key=None) for each in absent]
    elif plan.keys or any(each.key is not None for each in absent):
        places = {each.name: each.key for each in earlier}
        columns = [replace(each, key=places.get(each.name)) for each in columns]
    return Profile(columns + absent[:MOST_ABSENT], sorted(blanks), decimal, plan.table.delimiter)


def _names_new_key(plan: ColumnPlan, earlier: list[RememberedColumn]) -> bool:
    was_keyed = any(each.key is not None for each in earlier)
    return bool(plan.keys) and not (was_keyed and find_own_heading("key", [plan.keys[0].name]))
