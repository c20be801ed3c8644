"""What a dataset remembers of the files imported into it. It is stored as JSON."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace


class RememberedColumn(Struct, omit_defaults=True):
    """`slot` is its feature's and `key` its place in the key. It is `absent` if the last file lacked it."""

    name: str
    role: str
    slot: int | None
    sign: str
    key: int | None
    absent: bool = False


class Profile(Struct):
    """`delimiter` is the last file's, and empty for a workbook."""

    columns: list[RememberedColumn] = []
    blanks: list[str] = []
    decimal: str = ""
    delimiter: str = ""

    @property
    def key_columns(self) -> list[RememberedColumn]:
        return sorted((each for each in self.columns if each.key is not None), key=lambda each: each.key or 0)

    def with_slots(self, old: Iterable[int], new: Iterable[int]) -> "Profile":
        """For a copy of the dataset, which closes the gaps that removed features left."""
        slots: dict[int | None, int] = dict(zip(old, new, strict=True))
        return replace(self, columns=[replace(each, slot=slots.get(each.slot)) for each in self.columns])
