"""Matching a file's columns to an existing dataset, with what it remembers of earlier files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from classifier.errors import BadInput
from classifier.kinds import KINDS, Kind
from classifier.tables.headings import find_own_heading, is_stand_in, loosely, made_unique, unwrapped
from classifier.tables.options import ColumnRole, Profile, RememberedColumn, RoleOptions
from classifier.tables.roles.plan import CHOSEN, Choice, ColumnPlan, chosen_roles
from classifier.tables.table import Column, Table
from classifier.values import counted, fold, quote

MOST_ABSENT = 4096
REMEMBERED = "as in earlier files"


@dataclass(frozen=True)
class KnownFeature:
    """`slot` outlasts a renaming. `texts` are a nominal feature's values in use.

    A numeric one's values came with `sign`, such as % or kg, and their greatest magnitude is `largest`.
    """

    name: str
    role: str
    slot: int
    kind: Kind
    texts: Sequence[str] = ()
    sign: str = ""
    largest: float = 0


@dataclass(frozen=True)
class Destination:
    """A dataset, as far as reading a file for it goes."""

    label_name: str
    features: Sequence[KnownFeature]
    labels: Sequence[str] = ()
    extra_columns: Sequence[str] = ()
    profile: Profile = field(default_factory=Profile)
    label_keep_case: bool = False
    replacing: bool = False

    @property
    def blanks(self) -> list[str]:
        return self.profile.blanks

    def decimal_mark(self, delimiter: str) -> str:
        """A file with another separator comes from another program or country, whose mark may differ too."""
        return self.profile.decimal if self.profile.delimiter == delimiter else ""

    @property
    def key_size(self) -> int:
        return sum(each.key is not None for each in self.profile.columns)

    @property
    def known_names(self) -> list[str]:
        names = [feature.name for feature in self.features] + [each.name for each in self.profile.columns]
        return [*names, *self.extra_columns, self.label_name]


def make_profile(
    plan: ColumnPlan, slots: Sequence[int], earlier: list[RememberedColumn], blanks: list[str], decimal: str
) -> Profile:
    """`slots` are those of the plan's features; `earlier` is what was remembered until now."""
    slot_of = dict(zip(plan.features, slots, strict=True))
    columns = []
    for column in plan.table.columns:
        choice, key = plan.choices[column], plan.keys.index(column) if column in plan.keys else None
        columns.append(RememberedColumn(column.name, choice.role, slot_of.get(column), choice.sign, key))
    # A file that lacks a column, such as an export, must not make the dataset forget that column's role.
    absent = [replace(each, absent=True) for each in earlier if fold(each.name) not in plan.table.by_name]
    if _names_new_key(plan, earlier):
        absent = [replace(each, key=None) for each in absent]
    elif any(each.key is not None for each in absent):
        columns = [replace(each, key=None) for each in columns]
    return Profile(columns + absent[:MOST_ABSENT], sorted(blanks), decimal, plan.table.delimiter)


def _names_new_key(plan: ColumnPlan, earlier: list[RememberedColumn]) -> bool:
    was_keyed = any(each.key is not None for each in earlier)
    return bool(plan.keys) and not (was_keyed and find_own_heading("key", [plan.keys[0].name]))


def match_columns(table: Table, destination: Destination, options: RoleOptions) -> ColumnPlan:
    chosen, keys = chosen_roles(table, options)
    plan = ColumnPlan(table, {})
    if not table.has_header or _only_places_can_match(table, destination):
        _name_by_place(plan, destination)
    _spell_as_stored(table, destination)
    free = [column for column in table.columns if chosen.get(column, ColumnRole.NUMERIC) in KINDS]
    _match_features(plan, destination, free)
    for column, role in chosen.items():
        _apply_choice(plan, column, role)
    _match_others(plan, destination)
    for column in table.columns:
        plan.choices.setdefault(column, Choice(ColumnRole.EXTRA, "not among the dataset's features"))
    _match_key(plan, destination, chosen, keys)
    if not plan.features:
        wanted = ", ".join(quote(feature.name) for feature in destination.features[:5])
        raise BadInput(
            f"The file has none of the dataset's features, such as {wanted}. {table.describe_columns()}"
        )
    return plan


def missing_features(plan: ColumnPlan, destination: Destination) -> list[int]:
    found = {choice.feature for choice in plan.choices.values()}
    return [at for at in range(len(destination.features)) if at not in found]


def _spell_as_stored(table: Table, destination: Destination) -> None:
    """So that `NOTE` does not start a second extra column beside `note`."""
    stored = {fold(name): name for name in destination.known_names}
    names = [
        stored.get(fold(column.name)) or stored.get(fold(unwrapped(column.name)), column.name)
        for column in table.columns
    ]
    table.rename(made_unique(names))


def _only_places_can_match(table: Table, destination: Destination) -> bool:
    """The dataset came from a file with no header, so its names mean nothing."""
    names = [feature.name for feature in destination.features]
    return all(map(is_stand_in, names)) and not any(fold(name) in table.by_name for name in names)


def _name_by_place(plan: ColumnPlan, destination: Destination) -> None:
    """Laid out like the remembered file or like the features, with the label or without it."""
    names: dict[int | None, str] = {feature.slot: feature.name for feature in destination.features}
    layouts = [[*names.values(), destination.label_name], list(names.values())]
    last_file = [each for each in destination.profile.columns if not each.absent]
    if {each.slot for each in last_file} >= names.keys():
        earlier = [(names.get(each.slot, each.name), each.role) for each in last_file]
        unlabelled = [name for name, role in earlier if role != ColumnRole.LABEL]
        layouts = [[name for name, _ in earlier], unlabelled, *layouts]
    columns = plan.table.columns
    layout = next((layout for layout in layouts if len(layout) == len(columns)), None)
    if layout is None:
        raise BadInput(
            f"The file's {counted(len(columns), 'column')} have no names that the dataset knows, and it has "
            f"{counted(len(names), 'feature')}, so they cannot be matched by position. Add a header.",
            field="header",
        )
    plan.table.rename(layout)
    plan.messages.append("The columns were matched by position.")


def _match_features(plan: ColumnPlan, destination: Destination, free: list[Column]) -> None:
    """By a feature's name, then by the name its column last had, then by either, loosely."""
    earlier = {each.slot: each.name for each in reversed(destination.profile.columns)}
    spoken_for = {fold(name) for name in (destination.label_name, *destination.extra_columns)}
    waiting = dict(enumerate(destination.features))
    for form, remembered in ((fold, False), (fold, True), (loosely, False), (loosely, True)):
        columns = defaultdict(list)
        for column in free:
            if column not in plan.choices and not (form is loosely and fold(column.name) in spoken_for):
                columns[form(column.name)].append(column)
        for at, feature in list(waiting.items()):
            name = form(earlier.get(feature.slot, "") if remembered else feature.name)
            if name and len(columns[name]) == 1:
                column = columns[name].pop()
                plan.choices[column] = Choice(waiting.pop(at).role, f"the feature {quote(feature.name)}", at)
                if fold(column.name) != fold(feature.name):
                    plan.messages.append(
                        f"The column {quote(column.name)} was taken for {quote(feature.name)}."
                    )


def _apply_choice(plan: ColumnPlan, column: Column, role: str) -> None:
    if role not in KINDS:
        plan.choices[column] = Choice(role, CHOSEN)
    elif column not in plan.choices or plan.choices[column].role != role:
        raise BadInput(
            f"The dataset has no {role} feature {quote(column.name)}. Change its features first.",
            field=role,
        )


def _match_others(plan: ColumnPlan, destination: Destination) -> None:
    free = {fold(column.name): column for column in plan.table.columns if column not in plan.choices}

    def claim(name: str | None, role: str, reason: str) -> None:
        taken = role in (ColumnRole.LABEL, ColumnRole.NAME) and any(
            c.role == role for c in plan.choices.values()
        )
        if name and not taken and (column := free.pop(fold(name), None)):
            plan.choices[column] = Choice(role, reason)

    claim(destination.label_name, ColumnRole.LABEL, "the dataset's label")
    for role in (ColumnRole.NAME, ColumnRole.KEY):
        heading = find_own_heading(role, [column.name for column in plan.table.columns])
        if heading and not any(fold(each.name) == fold(heading) for each in destination.profile.columns):
            is_extra = heading in destination.extra_columns
            claim(None if is_extra else heading, role, "going by its heading")
    for each in destination.profile.columns:
        if each.role not in KINDS:
            claim(each.name, each.role, REMEMBERED)
    for name in destination.extra_columns:
        claim(name, ColumnRole.EXTRA, REMEMBERED)
    alike = [name for name, column in free.items() if loosely(name) == loosely(destination.label_name) != ""]
    claim(alike[0] if alike else "label", ColumnRole.LABEL, "the dataset's label")


def _match_key(
    plan: ColumnPlan, destination: Destination, chosen: dict[Column, str], keys: list[Column]
) -> None:
    dropped = {column for column, role in chosen.items() if role in (ColumnRole.EXTRA, ColumnRole.IGNORED)}
    parts = sorted((each.key, each.name) for each in destination.profile.columns if each.key is not None)
    found = (plan.table.by_name.get(fold(name)) for _, name in parts)
    remembered = [column for column in found if column and column not in dropped]
    # Part of a remembered key is no key, but an export's `key` column is.
    exported = [column for column in plan.having(ColumnRole.KEY) if find_own_heading("key", [column.name])]
    plan.keys = keys or (remembered if len(remembered) == destination.key_size else []) or exported[-1:]
    for column, choice in plan.choices.items():
        if choice.role in (ColumnRole.EXTRA, ColumnRole.KEY) and column not in chosen and column in plan.keys:
            plan.choices[column] = Choice(ColumnRole.KEY, CHOSEN if keys else choice.reason)
        elif choice.role == ColumnRole.KEY and column not in plan.keys:
            plan.choices[column] = Choice(ColumnRole.EXTRA, "not the key, or only part of it")
