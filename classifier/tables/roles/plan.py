"""What each column of a table is taken for, and why."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.tables.options import ColumnRole, LabelKind, RoleOptions
from classifier.tables.table import Column, Table
from classifier.tables.wording import quoted
from classifier.values import quote

CHOSEN = "chosen by you"
UNWEIGHTED = "measured only if tuning finds that it helps"
_OUTCOMES: dict[str, str] = {
    ColumnRole.NAME: "Used as the samples' names",
    ColumnRole.KEY: "Used as the samples' keys",
    ColumnRole.EXTRA: "Kept as extra, not measured",
    ColumnRole.IGNORED: "Ignored",
}


@dataclass
class Choice:
    """`feature` is the place, among an existing dataset's features, of the one this column holds.

    `sign` is the percent sign, currency sign or unit that its numbers were found to be in.
    `last_resort` is the role that it is measured in after all, if the table has nothing else.
    `options` are those of its feature that the file has settled.
    `stored_as` is the dataset's extra column that it fills, if there is one already.
    """

    role: str
    reason: str
    feature: int | None = None
    warning: str = ""
    sign: str = ""
    last_resort: str = ""
    # Free text that nobody asked for, and that so counts only if tuning finds a use for it.
    optional: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    # Whether case tells its texts apart. For a new dataset, None until its cells have decided.
    keep_case: bool | None = None
    stored_as: str = ""


@dataclass
class ColumnPlan:
    """A column in `keys` may have another role as well."""

    table: Table
    choices: dict[Column, Choice]
    keys: list[Column] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    label_kind: LabelKind = "category"
    date_question: str = ""  # asks for the order of dates that were set aside for want of it

    def having(self, *roles: str) -> list[Column]:
        return [column for column in self.table.columns if self.choices[column].role in roles]

    def only(self, role: str) -> Column | None:
        return next(iter(self.having(role)), None)

    @property
    def features(self) -> list[Column]:
        return self.having(*KINDS)

    @property
    def numeric(self) -> list[Column]:
        """The columns that are read as numbers."""
        return self.having(ColumnRole.NUMERIC, *[ColumnRole.LABEL] * (self.label_kind == "number"))

    @property
    def unweighted(self) -> list[Column]:
        """The features that start at weight 0: optional texts, if another feature can tell samples apart."""
        optional = [column for column in self.features if self.choices[column].optional]
        others = (column for column in self.features if not self.choices[column].optional)
        return optional if optional and any(column.varies for column in others) else []

    @property
    def extras(self) -> dict[str, Column]:
        """By the name to store. A key is kept here too if it was before, as is each part of a longer one."""
        return {
            self.choices[column].stored_as or column.name: column
            for column in self.having(ColumnRole.EXTRA, ColumnRole.KEY)
            if self.choices[column].role == ColumnRole.EXTRA
            or self.choices[column].stored_as
            or len(self.keys) > 1
        }

    def decisions(self) -> list[str]:
        """A sentence for each reason that a column is no feature, and for each warning."""
        alike = defaultdict(list)
        for column, choice in self.choices.items():
            if choice.role in _OUTCOMES:
                alike[_OUTCOMES[choice.role], choice.reason].append(column.name)
        sentences = [f"{outcome}: {quoted(names, 50)} ({why})." for (outcome, why), names in alike.items()]
        if unweighted := [column.name for column in self.unweighted]:
            sentences.append(f"Free text, {UNWEIGHTED}: {quoted(unweighted, 50)} (option: text).")
        sentences += filter(None, [self.date_question])
        warnings = [
            f"{quote(c.name)} {choice.warning}." for c, choice in self.choices.items() if choice.warning
        ]
        return self.messages + sentences + warnings


def chosen_roles(table: Table, options: RoleOptions) -> tuple[dict[Column, str], list[Column]]:
    """The roles that the user gave, and the key's columns."""
    roles: dict[Column, str] = {}
    keys: list[Column] = []
    for name, role, option in options.named_columns():
        column = table.find(name, option=option)
        if role == ColumnRole.KEY:
            keys.append(column)
        elif roles.setdefault(column, role) != role:
            raise BadInput(f"{quote(column.name)} cannot be both {roles[column]} and {role}.", field=option)
    return roles, list(dict.fromkeys(keys))
