"""An item and its settings as a link. Nothing is stored: the link holds it all."""

import base64
import zlib
from collections.abc import Mapping
from urllib.parse import urlencode

import orjson

from classifier.errors import BadInput

_LONGEST_READABLE = 1000
# Servers and proxies refuse a request line past about 4,000 characters.
_LONGEST_SENT = 3500
_MOST_UNPACKED = 8_000_000


def query_for(values: Mapping[int, str], settings: Mapping[str, str]) -> str:
    """`values` are by feature slot. A wide item is packed."""
    readable = urlencode({f"f{slot}": text for slot, text in values.items() if text} | dict(settings))
    return readable if len(readable) <= _LONGEST_READABLE else urlencode({"item": pack(values), **settings})


def link_to(path: str, query: str) -> str:
    """A query too long to send goes in the fragment, which the page's script then posts."""
    return f"{path}{'?' if len(query) <= _LONGEST_SENT else '#'}{query}"


def pack(values: Mapping[int, str]) -> str:
    by_slot = [values.get(slot, "") for slot in range(max(values, default=-1) + 1)]
    return base64.urlsafe_b64encode(zlib.compress(orjson.dumps(by_slot), 9)).decode().rstrip("=")


def unpack(packed: str) -> dict[str, str]:
    """Texts by field name."""
    try:
        data = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed + "=="), _MOST_UNPACKED)
        by_slot = orjson.loads(data)
    except (ValueError, zlib.error):
        by_slot = None
    if not isinstance(by_slot, list) or len(by_slot) > 100_000 or set(map(type, by_slot)) - {str}:
        raise BadInput("This link is damaged. It may have been cut short when it was copied.")
    return {f"f{slot}": text for slot, text in enumerate(by_slot)}
