"""An item and its settings as a link. Nothing is stored: the link holds it all.

The site's own links give values by field (`f0`, `f1`, ...) or packed in `item`, the filter's rows, every
setting, and a marker. A link without the marker may also give values by feature name, `where` and `same`.
"""

import base64
import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import urlencode

import msgspec

from classifier.errors import BadInput
from classifier.forms.features import field_name
from classifier.forms.filters import ROW_FIELD, rows_from
from classifier.services.store.datasets import SETTING_NAMES
from classifier.services.store.schema import Schema
from classifier.values import MAX_EXTRA_TEXT, MAX_TEXT

MARKER = "link"
_MARKER_VALUE = re.compile("w[0-9a-f]{8}")
_FIELD = re.compile("f[0-9]+")
# Any unknown key is ignored. These are too common to be worth a mention.
_TRACKING = re.compile("utm_.*|mc_.*|.*clid")
_LONGEST_READABLE = 1000
# Servers and proxies refuse a request line past about 4,000 characters.
_LONGEST_SENT = 3500


@dataclass
class Link:
    texts: dict[str, str]  # by field
    ignored: list[str] = field(default_factory=list)  # keys that may be misspelt features
    weights_changed: bool = False
    by_position: str = ""  # a query for its other reading, if its feature names are also field names


def marker_for(schema: Schema) -> str:
    """A checksum of the weights, which a link cannot set, so that its page can say if they have changed."""
    weights = [(each.slot, each.weight) for each in schema.features if each.weight != 1]
    return f"w{zlib.crc32(msgspec.json.encode(weights)):08x}"


def query_for(schema: Schema, values: Sequence[str], settings: Mapping[str, str]) -> str:
    """`values` has a text for each feature; `settings` include the filter. A wide item is packed."""
    given = {each: text for each, text in zip(schema.features, values, strict=True) if text}
    query = urlencode(
        {field_name(feature): text for feature, text in islice(given.items(), _LONGEST_READABLE)}
    )
    if len(query) > _LONGEST_READABLE:
        query = urlencode({"item": pack({feature.slot: text for feature, text in given.items()})})
    return f"{query}&{urlencode({**settings, MARKER: marker_for(schema)})}".lstrip("&")


def link_to(path: str, query: str) -> str:
    """A query too long to send goes in the fragment, which the page's script then posts."""
    return f"{path}{'?' if len(query) <= _LONGEST_SENT else '#'}{query}"


def read(schema: Schema, query: Mapping[str, str], *, posted: bool = False) -> Link:
    """Keys that mean nothing here are left out, since mail programs and other sites add their own."""
    marker = query.get(MARKER, "")
    if _MARKER_VALUE.fullmatch(marker):
        return Link(_by_field(schema, query), weights_changed=marker != marker_for(schema))
    return Link(_by_field(schema, query)) if posted else _read_unmarked(schema, query)


def _by_field(schema: Schema, query: Mapping[str, str]) -> dict[str, str]:
    packed = unpack(schema, query["item"]) if "item" in query else {}
    return packed | {key: text for key, text in query.items() if key != "item" and _is_reserved(key)}


def _read_unmarked(schema: Schema, query: Mapping[str, str]) -> Link:
    """A feature's name comes before any other meaning of a key, unless the link plainly goes by field."""
    fields = [field_name(feature) for feature in schema.features]
    named = {key: fields[place] for key in query if (place := schema.place(key)) is not None}
    if _goes_by_field(schema, query):
        named = {key: name for key, name in named.items() if not _is_reserved(key)}
    rest = {key: text for key, text in query.items() if key not in named}
    rows = rows_from(schema, rest.pop("where", ""), rest.pop("same", ""))
    link = Link(_by_field(schema, rest) | rows | {name: query[key] for key, name in named.items()})
    link.ignored = [key for key in rest if not (_is_reserved(key) or _TRACKING.fullmatch(key))]
    if named.keys() <= set(fields) and any(key != name for key, name in named.items()):
        link.by_position = urlencode(_by_field(schema, query) | {MARKER: marker_for(schema)})
    return link


def _is_reserved(key: str) -> bool:
    return key == "item" or key in SETTING_NAMES or bool(_FIELD.fullmatch(key) or ROW_FIELD.fullmatch(key))


def _goes_by_field(schema: Schema, query: Mapping[str, str]) -> bool:
    with suppress(BadInput):
        return bool(unpack(schema, query.get("item", "")))
    return any(_FIELD.fullmatch(key) and schema.place(key) is None for key in query)


def pack(values: Mapping[int, str]) -> str:
    by_slot = [values.get(slot, "") for slot in range(max(values, default=-1) + 1)]
    return base64.urlsafe_b64encode(zlib.compress(msgspec.json.encode(by_slot))).decode().rstrip("=")


def unpack(schema: Schema, packed: str) -> dict[str, str]:
    """Texts by field. Inflating stops at the size of the dataset's largest item, with room for escapes."""
    # The margin is for slots at the end whose features have been removed since.
    most_slots = max((feature.slot for feature in schema.features), default=0) + 5000
    characters = MAX_TEXT * schema.layout.stored.width + MAX_EXTRA_TEXT * len(schema.layout.textual)
    most_bytes = 6 * characters + 10 * most_slots
    with suppress(ValueError, zlib.error, msgspec.DecodeError):
        data = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed + "=="), most_bytes)
        if len(by_slot := msgspec.json.decode(data, type=list[str])) <= most_slots:
            return {f"f{slot}": text for slot, text in enumerate(by_slot)}
    raise BadInput("This link is damaged. It may have been cut short when it was copied.")
