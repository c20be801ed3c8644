"""Labels and nominal values: a column as codes into a list of texts."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.errors import BadInput
from classifier.values import BLANK_TEXTS, check_text, fold, tidy

BLANK = -1
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))(?:[.,]0+)?")
_NUMPY_FORM = re.compile(r"-?\d\.\d{6,}e\+0\d")


@dataclass
class Coded:
    """`codes` index `texts`, each in its first spelling; BLANK stands for a blank or a refused cell."""

    codes: np.ndarray
    texts: list[str]
    merged: dict[str, str] = field(default_factory=dict)
    markers: list[str] = field(default_factory=list)
    refused: dict[int, str] = field(default_factory=dict)

    def of_rows(self, rows: np.ndarray) -> "Coded":
        """Only these rows, and only the texts that they use."""
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes + 1, minlength=len(self.texts) + 1)[1:])
        renumbered = np.full(len(self.texts) + 1, BLANK, np.int32)
        renumbered[used] = np.arange(len(used))
        return Coded(renumbered[codes], [self.texts[code] for code in used])


def spellings(cells: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the different cells, which come in order of first appearance."""
    different = pc.unique(cells)
    return pc.index_in(cells, different).to_numpy(), different.to_pylist()


def read_texts(
    cells: pa.ChunkedArray, *, blanks: Collection[str] = (), known: Collection[str] | None = None
) -> Coded:
    """`known` holds the folded texts that an existing dataset has here. None of them is a blank marker."""
    places, written = spellings(cells)
    written = [tidy(text) for text in written]
    markers = {text for text in written if text in blanks and fold(text) not in (known or ())}
    filled = [text for text in written if text not in BLANK_TEXTS and text not in markers]
    plain = _without_zero_fractions(filled, known)
    coded = Coded(places, [], markers=sorted(markers | ({"?"} & set(written))), merged=dict(plain))
    codes, by_fold = np.full(len(written), BLANK, np.int32), dict[str, int]()
    for place, text in enumerate(written):
        if text in BLANK_TEXTS or text in markers:
            continue
        try:
            text = check_text(plain.get(text, text))
        except BadInput as refusal:
            coded.refused[place] = refusal.message
            continue
        codes[place] = code = by_fold.setdefault(fold(text), len(coded.texts))
        if code == len(coded.texts):
            coded.texts.append(text)
        elif text != coded.texts[code]:
            coded.merged[text] = coded.texts[code]
    rows = np.flatnonzero(np.isin(places, list(coded.refused)))
    coded.codes, coded.refused = codes[places], {int(row): coded.refused[places[row]] for row in rows}
    return coded


def _without_zero_fractions(texts: list[str], known: Collection[str] | None) -> dict[str, str]:
    """Programs write the code 1 as `1.0`. Among other texts, such as `1.1`, it is left as written."""
    wholes = {text: whole for text in texts if (whole := _whole(text))}
    if known is None:
        wholes = wholes if len(wholes) == len(texts) else {}
    else:
        wholes = {text: whole for text, whole in wholes.items() if whole in known and text not in known}
    return {text: whole for text, whole in wholes.items() if text != whole}


def _whole(text: str) -> str:
    if _NUMPY_FORM.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    return match[1] if (match := _WHOLE.fullmatch(text)) else ""


def look_alikes(texts: list[str]) -> list[tuple[str, str]]:
    """Pairs that differ only by a final full stop, what is between their words, or letter width or case."""
    first: dict[str, str] = {}
    pairs = []
    for text in texts:
        bare = re.sub(r"(?<=\w)[\s_-]+(?=[^\W\d])|\.$", "", unicodedata.normalize("NFKC", text).casefold())
        if first.setdefault(bare, text) != text:
            pairs.append((first[bare], text))
    return pairs
