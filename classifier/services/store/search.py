"""Finding samples by words. The database scans the dataset's rows, with no call back into Python."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import orjson
from django.db import connection
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

from classifier.errors import BadInput
from classifier.services.store.packing import STORED
from classifier.services.store.schema import Schema

# Each one is spelled out in the query.
MOST_NOMINAL_VALUES = 100_000
_UNTITLED = Q(name="", key="")


def matching(schema: Schema, search: str) -> Q:
    """Each word must be in the title, key, label, texts or extras, or begin a word of a nominal value."""
    # The longest word is likely the rarest, and a row that lacks it is not tested for the others.
    words = sorted(dict.fromkeys(search.split()), key=len, reverse=True)
    ids = {word: int(word) for word in words if re.fullmatch("[0-9]{1,18}", word)}
    if connection.vendor == "postgresql":
        # Compiling the tests of 400 nominal features took its JIT 5 s, and no query of the site needs it.
        with connection.cursor() as cursor:
            cursor.execute("SET jit = off")
    condition = Q()
    for word, codes in zip(words, _nominal_codes(schema, words), strict=True):
        found = _in_label(schema, word) | _sql(*_contains("name", word)) | _sql(*_contains('"key"', word))
        # A sample with no name or key is shown as "Sample 19".
        if word in ids:
            found |= _UNTITLED & Q(pk=ids[word])
        elif word.casefold() == "sample":
            found |= _UNTITLED & Q(pk__in=ids.values()) if ids else _UNTITLED
        condition &= found | _has_code(codes) | _in_json("extra_json", word) | _in_texts(schema, word)
    return condition


def _sql(condition: str, *params: str) -> Q:
    return Q(RawSQL(condition, params, BooleanField()))


def _in_label(schema: Schema, word: str) -> Q:
    if schema.dataset.predicts_number:
        with suppress(BadInput):
            return Q(number=schema.label_kind.parse(word))
    ids = [str(each.pk) for each in schema.used_labels if word.casefold() in each.text.casefold()]
    return _sql(f"label_id IN ({', '.join(ids)})") if ids else Q()


def _contains(column: str, word: str) -> tuple[str, str]:
    """SQL that ignores case, and its parameter."""
    sqlite = connection.vendor == "sqlite"
    if word.isascii():
        pattern = f"%{connection.ops.prep_for_like_query(word)}%"
        return f"{column} {'LIKE' if sqlite else 'ILIKE'} %s ESCAPE '\\'", pattern
    # LIKE knows the case of other letters only on PostgreSQL, and there only in some locales.
    literal = (lambda char: f"[{char}]" if char in "*?[" else char) if sqlite else re.escape
    pattern = "".join(f"[{cases}]" if len(cases := _cases(char)) > 1 else literal(char) for char in word)
    return (f"{column} GLOB %s", f"*{pattern}*") if sqlite else (f"{column} ~ %s", pattern)


def _cases(char: str) -> str:
    # A Greek sigma has a second small form, for the end of a word.
    forms = {char, char.lower(), char.upper(), char.casefold(), f"a{char.upper()}".lower()[1:]}
    return "".join(sorted(form for form in forms if len(form) == 1))


def _in_texts(schema: Schema, word: str) -> Q:
    """A removed feature's texts stay for undo, and must not be found."""
    slots = ", ".join(f"'{schema.features[place].slot}'" for place in schema.layout.textual)
    return _in_json("texts_json", word, f" AND key IN ({slots})") if slots else Q()


def _in_json(column: str, word: str, condition: str = "") -> Q:
    """The stored JSON also holds the columns' names, so it is parsed, but only where it has the word."""
    in_json, escaped = _contains(column, orjson.dumps(word).decode()[1:-1])
    in_value, pattern = _contains("value", word)
    cells = f"json_each({column})" if connection.vendor == "sqlite" else f"json_each_text({column}::json)"
    in_a_cell = f"EXISTS (SELECT 1 FROM {cells} WHERE {in_value}{condition})"
    return _sql(f"CASE WHEN {in_json} THEN {in_a_cell} ELSE false END", escaped, pattern)


def _nominal_codes(schema: Schema, words: Sequence[str]) -> list[dict[int, list[int]]]:
    """For each word, the matching values' codes by slot. `male` does not match `female`."""
    texts = {
        schema.features[place].slot: [text.casefold() for text in schema.kinds[place].vocabulary.texts]
        for place in schema.layout.coded
    }
    found, count = [], 0
    for word in map(str.casefold, words):
        begins = re.compile(f"(?<![a-z0-9]){re.escape(word)}").search
        codes = {
            slot: [code for code, text in enumerate(values) if word in text and begins(text)]
            for slot, values in texts.items()
        }
        found.append({slot: each for slot, each in codes.items() if each})
        if (count := count + sum(map(len, codes.values()))) > MOST_NOMINAL_VALUES:
            raise BadInput("These words match too many nominal values. Use longer ones.", field="search")
    return found


def _has_code(codes: Mapping[int, list[int]]) -> Q:
    """With literals and CASE, since SQLite limits the number of parameters and the depth of ORs."""
    literal = "X'{}'" if connection.vendor == "sqlite" else "'\\x{}'::bytea"
    cases = []
    for slot, each in codes.items():
        stored = np.array(each, STORED).tobytes().hex(" ", STORED.itemsize).split()
        value = f"substr(packed, {slot * STORED.itemsize + 1}, {STORED.itemsize})"
        cases.append(f"WHEN {value} IN ({', '.join(map(literal.format, stored))}) THEN true")
    return _sql(f"CASE {' '.join(cases)} ELSE false END") if cases else Q()
