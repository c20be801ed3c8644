"""Matching a file's columns to an existing dataset, with what it remembers of earlier files."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

from classifier.errors import BadInput
from classifier.kinds import KINDS, Kind
from classifier.lazy import lazy
from classifier.tables.headings import find_own_heading, is_stand_in, loosely, made_unique, unwrapped
from classifier.tables.options import ColumnRole, LabelKind, RoleOptions
from classifier.tables.profile import Profile
from classifier.tables.roles.plan import CHOSEN, Choice, ColumnPlan, chosen_roles
from classifier.tables.table import Column, Table
from classifier.tables.wording import quoted
from classifier.values import counted, fold, quote, tidy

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


def number_label(sign: str = "", largest: float = 0) -> KnownFeature:
    """A label that is a number is read as a numeric feature is."""
    return KnownFeature("", ColumnRole.NUMERIC, -1, KINDS[ColumnRole.NUMERIC]({}), sign=sign, largest=largest)


@dataclass(frozen=True)
class Destination:
    """A dataset, as far as reading a file for it goes. It has a `number_label` if it predicts a number."""

    label_name: str
    features: Sequence[KnownFeature]
    labels: Sequence[str] = ()
    extra_columns: Sequence[str] = ()
    profile: Profile = field(default_factory=Profile)
    label_keep_case: bool = False
    replacing: bool = False
    number_label: KnownFeature | None = None

    @property
    def label_kind(self) -> LabelKind:
        return "number" if self.number_label else "category"

    @property
    def blanks(self) -> list[str]:
        return self.profile.blanks

    def decimal_mark(self, delimiter: str) -> str:
        """A file with another separator comes from another program or country, whose mark may differ too."""
        return self.profile.decimal if self.profile.delimiter == delimiter else ""

    @property
    def key_size(self) -> int:
        return len(self.profile.key_columns)

    @property
    def known_names(self) -> list[str]:
        names = [feature.name for feature in self.features] + [each.name for each in self.profile.columns]
        return [*names, *self.extra_columns, self.label_name]

    @lazy
    def headings(self) -> tuple[str, list[str]]:
        """An export's for the label and the extra columns, which are numbered if a feature has the name."""
        names = made_unique([*(each.name for each in self.features), self.label_name, *self.extra_columns])
        return names[len(self.features)], names[len(self.features) + 1 :]


def match_columns(table: Table, destination: Destination, options: RoleOptions) -> ColumnPlan:
    chosen, keys = chosen_roles(table, options)
    plan = ColumnPlan(table, dict(_assigned(table, destination, pair) for pair in options.match))
    plan.label_kind = destination.label_kind
    if options.label_kind not in ("", plan.label_kind):
        raise BadInput(
            f"The dataset's label is a {plan.label_kind}, and a file cannot change that. Import it as a new "
            f"dataset to predict a {options.label_kind}.",
            field="label_kind",
        )
    if len({choice.feature for choice in plan.choices.values()}) < len(set(options.match)):
        raise BadInput("Give each feature one column, and each column one feature.", field="match")
    if not options.match and (not table.has_header or _only_places_can_match(table, destination)):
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
    stored_as = dict(zip(destination.headings[1], destination.extra_columns, strict=True))
    for column in plan.having(ColumnRole.EXTRA, ColumnRole.KEY):
        plan.choices[column].stored_as = stored_as.get(column.name, "")
    return plan


def require_features(plan: ColumnPlan, destination: Destination) -> None:
    if not plan.features:
        wanted = ", ".join(quote(feature.name) for feature in destination.features[:5])
        raise BadInput(
            f"The file has none of the dataset's features, such as {wanted}. {plan.table.describe_columns()} "
            "If a column was renamed, say which feature it holds (option: match)."
        )


def missing_features(plan: ColumnPlan, destination: Destination) -> list[int]:
    found = {choice.feature for choice in plan.choices.values()}
    return [at for at in range(len(destination.features)) if at not in found]


def _assigned(table: Table, destination: Destination, pair: str) -> tuple[Column, Choice]:
    """`COLUMN=FEATURE`. Either name may itself hold `=`, so the longest feature's name that fits is taken."""
    for name in (pair[at + 1 :] for at, char in enumerate(pair) if char == "="):
        for form in (tidy, fold):
            places = [at for at, each in enumerate(destination.features) if form(each.name) == form(name)]
            if places:
                feature = destination.features[places[0]]
                choice = Choice(feature.role, f"the feature {quote(feature.name)}, {CHOSEN}", places[0])
                return table.find(pair[: -len(name) - 1], option="match"), choice
    features = quoted([feature.name for feature in destination.features], 20)
    raise BadInput(f"{quote(pair)} is not COLUMN=FEATURE. The features are {features}.", field="match")


def _spell_as_stored(table: Table, destination: Destination) -> None:
    """So that `NOTE` does not start a second extra column beside `note`."""
    stored, present = dict.fromkeys(destination.known_names), {column.name for column in table.columns}
    unused = {fold(name): name for name in reversed(stored) if name not in present}
    names, alike = [], Counter[str]()
    for name in (column.name for column in table.columns):
        alike[fold(name)] += 1
        # The second of two headings that differ only in case may have been stored with a number.
        spellings = (name, unwrapped(name), f"{name} ({alike[fold(name)]})")
        found = next((fold(each) for each in spellings if fold(each) in unused), "")
        names.append(name if name in stored else unused.pop(found, name))
    table.rename(names)


def _only_places_can_match(table: Table, destination: Destination) -> bool:
    """The dataset came from a file with no header, so its names mean nothing."""
    names = [feature.name for feature in destination.features]
    return all(map(is_stand_in, names)) and not any(map(table.named, names))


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
    waiting = {at: destination.features[at] for at in missing_features(plan, destination)}
    for form, remembered in product((tidy, fold, loosely), (False, True)):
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
        if column in plan.choices:
            raise BadInput(f"{quote(column.name)} cannot be both a feature and {role}.", field="match")
        plan.choices[column] = Choice(role, CHOSEN)
    elif column not in plan.choices or plan.choices[column].role != role:
        raise BadInput(
            f"The dataset has no {role} feature {quote(column.name)}. Change its features first.",
            field=role,
        )


def _match_others(plan: ColumnPlan, destination: Destination) -> None:
    remembered, (label_heading, extra_headings) = destination.profile.columns, destination.headings

    def claim(name: str, role: str, reason: str) -> None:
        is_single = role in (ColumnRole.LABEL, ColumnRole.NAME)
        taken = is_single and any(choice.role == role for choice in plan.choices.values())
        if not taken and (column := plan.table.named(name)):
            plan.choices.setdefault(column, Choice(role, reason))

    for name in (destination.label_name, label_heading):
        claim(name, ColumnRole.LABEL, "the dataset's label")
    for role in (ColumnRole.NAME, ColumnRole.KEY):
        heading = find_own_heading(role, [column.name for column in plan.table.columns])
        if heading and heading not in (*destination.extra_columns, *(each.name for each in remembered)):
            claim(heading, role, "going by its heading")
    for each in remembered:
        if each.role not in KINDS:
            claim(each.name, each.role, REMEMBERED)
    for name in extra_headings:
        claim(name, ColumnRole.EXTRA, REMEMBERED)
    free = [column.name for column in plan.table.columns if column not in plan.choices]
    alike = [name for name in free if loosely(name) == loosely(destination.label_name) != ""]
    claim(alike[0] if alike else "label", ColumnRole.LABEL, "the dataset's label")


def _match_key(
    plan: ColumnPlan, destination: Destination, chosen: dict[Column, str], keys: list[Column]
) -> None:
    dropped = {column for column, role in chosen.items() if role in (ColumnRole.EXTRA, ColumnRole.IGNORED)}
    found = (plan.table.named(each.name) for each in destination.profile.key_columns)
    remembered = [column for column in found if column and column not in dropped]
    exported = [column for column in plan.having(ColumnRole.KEY) if find_own_heading("key", [column.name])]
    # An export starts with the name and the key, and has the key's columns only where samples keep them.
    only_keys = set(plan.having(ColumnRole.KEY)).intersection(remembered)
    are_kept = all(column.name in destination.extra_columns for column in only_keys)
    if len(remembered) < destination.key_size or (exported and exported[-1].position <= 2 and are_kept):
        remembered = []
    plan.keys = keys or remembered or exported[-1:]
    for column, choice in plan.choices.items():
        if choice.role in (ColumnRole.EXTRA, ColumnRole.KEY) and column not in chosen and column in plan.keys:
            plan.choices[column] = Choice(ColumnRole.KEY, CHOSEN if keys else choice.reason)
        elif choice.role == ColumnRole.KEY and column not in plan.keys:
            plan.choices[column] = Choice(ColumnRole.EXTRA, "not the key, or only part of it")
