"""The options `group` and `time`, which name the columns that relate a file's rows."""

from classifier.errors import BadInput
from classifier.services.quality.split_choice import KEY, NAME
from classifier.tables.options import ColumnRole, RoleOptions
from classifier.tables.roles.matching import Destination
from classifier.tables.roles.plan import Choice, ColumnPlan, chosen_roles
from classifier.tables.table import Column
from classifier.values import quote

_WORDS = {"auto": None, "none": ""}
_REASONS = {"group": "the rows of one subject share it", "time": "the rows follow in time by it"}


def _given(plan: ColumnPlan, options: RoleOptions) -> dict[str, Column | str]:
    """Each is a column or one of `_WORDS`. A column with such a heading comes first."""
    given = {option: getattr(options, option) for option in _REASONS if getattr(options, option)}
    return {
        option: name
        if name in _WORDS and not plan.table.named(name)
        else plan.table.find(name, option=option)
        for option, name in given.items()
    }


def keep_related_columns(plan: ColumnPlan, options: RoleOptions) -> None:
    """They must be stored. A subject's id is not measured unless the user or the dataset says so."""
    for option, column in _given(plan, options).items():
        if not isinstance(column, Column):
            continue
        choice = plan.choices[column]
        if choice.role == ColumnRole.LABEL:
            raise BadInput(f"{quote(column.name)} is the label, so it cannot be the {option}.", field=option)
        is_proposed = choice.feature is None and column not in chosen_roles(plan.table, options)[0]
        if choice.role == ColumnRole.IGNORED or (
            option == "group" and is_proposed and column in plan.features
        ):
            plan.choices[column] = Choice(ColumnRole.EXTRA, _REASONS[option])


def split_columns(
    plan: ColumnPlan, destination: Destination | None, options: RoleOptions
) -> dict[str, str | None]:
    """Those that were given, as `set_split` takes them."""
    return {
        option: _stored_name(plan, destination, given) if isinstance(given, Column) else _WORDS[given]
        for option, given in _given(plan, options).items()
    }


def _stored_name(plan: ColumnPlan, destination: Destination | None, column: Column) -> str:
    choice = plan.choices[column]
    if destination and choice.feature is not None:
        return destination.features[choice.feature].name
    if column in plan.features or column in plan.extras.values():
        return choice.stored_as or column.name
    return NAME if choice.role == ColumnRole.NAME else KEY
