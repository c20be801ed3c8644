"""Finding a feature by its name, however loosely that is typed."""

from collections import Counter
from collections.abc import Collection

from classifier.lazy import lazy
from classifier.values import fold, tidy


class Names(list[str]):
    """The features' names, by place. It must not be changed once made."""

    @lazy
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self)}

    @lazy
    def _names_by_fold(self) -> dict[str, str]:
        return unambiguous(self)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def place(self, name: str) -> int | None:
        """Of the feature with this name, or else of the only one that has it in another case."""
        if name not in self._places and (name := tidy(name)) not in self._places:
            name = self._names_by_fold.get(fold(name), name)
        return self._places.get(name)


def unambiguous(names: Collection[str]) -> dict[str, str]:
    """By their folded form: the names that share it with no other."""
    counts = Counter(map(fold, names))
    return {fold(name): name for name in names if counts[fold(name)] == 1}
