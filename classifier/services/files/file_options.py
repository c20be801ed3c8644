"""The options that go with a file, checked once for every door."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from django.conf import settings
from msgspec.structs import fields

from classifier.errors import BadInput
from classifier.services.inputs import flag_field, object_with, text_field, whole_field
from classifier.services.work.job_runs import Run
from classifier.tables.options import ReadOptions
from classifier.values import MAX_TEXT, listed, quote

Options = TypeVar("Options", bound=ReadOptions)

_LONGEST_HEADING = 2000
_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


class Option(NamedTuple):
    name: str
    type: Any
    help: str

    @property
    def is_flag(self) -> bool:
        return self.type in (bool, bool | None)

    @property
    def repeats(self) -> bool:
        return self.type == list[str]

    @property
    def choices(self) -> list[str]:
        return [each for each in get_args(self.type) if isinstance(each, str) and each]

    def parse(self, value: Any) -> Any:
        if self.repeats:
            if len(value) > (most := 2 * settings.LIMITS.features):
                raise BadInput(f"{self.name} may be given at most {most:,} times.", field=self.name)
            return [text for each in value if (text := self._text(each))]
        if self.is_flag:
            return flag_field(_TRUTHS.get(str(value).lower(), value), self.name)
        if self.type == int | None:
            return whole_field(value, self.name, low=1, high=1_000_000)
        if self.name == "delimiter" and value in ("\t", " "):
            return value
        text = self._text(value)
        if self.choices and text not in self.choices:
            message = f"{self.name} is one of {listed(self.choices)}, not {quote(text)}."
            raise BadInput(message, field=self.name)
        return text

    def _text(self, value: object) -> str:
        is_stored = self.name in ("name", "blank")
        return text_field(value, self.name, limit=MAX_TEXT if is_stored else _LONGEST_HEADING)


def options_of(shape: type[ReadOptions]) -> dict[str, Option]:
    hints = {each.name: get_args(each.type) for each in fields(shape)}
    return {name: Option(name, kind, meta.description) for name, (kind, meta) in hints.items()}


def parse_options(given: Mapping[str, Any], shape: type[Options]) -> Options:
    """Those left empty keep their defaults."""
    object_with(given, shape, what="The request")
    known = options_of(shape)
    return shape(**{name: known[name].parse(each) for name, each in given.items() if each not in (None, "")})


def file_name(name: object) -> str:
    """An upload's name, fit to store and show."""
    return "".join(char for char in Path(str(name)).name if char.isprintable())[-150:] or "table"


def file_stem(name: str) -> str:
    """Without the suffix, and without `.gz` after it."""
    return Path(name[:-3] if name.lower().endswith(".gz") else name).stem.strip()


def file_of(run: Run) -> Path:
    """A command's file is read where it lies. No request can set `path`: it is no option."""
    return Path(run.options.get("path") or run.job.upload)
