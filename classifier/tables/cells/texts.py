"""Labels and nominal values: a column as codes into a list of texts."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.kinds.distinct import parse_each
from classifier.kinds.letter_case import case_matters
from classifier.kinds.nominal import parse_nominal
from classifier.kinds.vocabulary import UNSEEN, Vocabulary
from classifier.values import tidy

BLANK = -1


@dataclass
class Coded:
    """`codes` index `texts`, each in its first spelling; BLANK stands for a blank or a refused cell."""

    codes: np.ndarray
    texts: list[str]
    merged: dict[str, str] = field(default_factory=dict)
    markers: list[str] = field(default_factory=list)
    refused: dict[int, str] = field(default_factory=dict)
    keep_case: bool = False
    case_matters: bool = False  # judging by these cells, whatever was chosen

    def of_rows(self, rows: np.ndarray | slice) -> "Coded":
        """Only these rows, and only the texts that they use."""
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes + 1, minlength=len(self.texts) + 1)[1:])
        renumbered = np.full(len(self.texts) + 1, BLANK, np.int32)
        renumbered[used] = np.arange(len(used))
        return Coded(renumbered[codes], [self.texts[code] for code in used])


def _spellings(cells: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the different cells, which come in order of first appearance."""
    different = pc.unique(cells)
    return pc.index_in(cells, different).to_numpy(), different.to_pylist()


def read_texts(
    cells: pa.ChunkedArray,
    *,
    blanks: Collection[str] = (),
    known: Sequence[str] = (),
    keep_case: bool | None = False,
    replacing: bool = False,
) -> Coded:
    """`known` holds the texts that an existing dataset has here. None of them is a blank marker.

    Their spellings stand, unless the file is `replacing` them. A `keep_case` of None lets the cells decide.
    """
    places, written = _spellings(cells)
    written, stored = [tidy(text) for text in written], Vocabulary(known, keep_case=bool(keep_case))
    markers = {text for text in written if text in blanks and stored.code(text) == UNSEEN}
    filled, refused = parse_each(["" if text in markers else text for text in written], places, parse_nominal)
    matters = not keep_case and case_matters(filled, np.bincount(places).tolist())
    keep_case = matters if keep_case is None else keep_case
    vocabulary = Vocabulary(() if replacing else known, keep_case=keep_case)
    vocabulary.add(filter(None, filled))
    codes = np.array([vocabulary.code(text) if text else BLANK for text in filled], np.int32)
    coded = Coded(codes[places], vocabulary.texts).of_rows(slice(None))
    kept = {text: vocabulary.texts[code] for text, code in zip(filled, codes, strict=True) if text}
    coded.merged = {text: spelling for text, spelling in kept.items() if text != spelling}
    coded.markers, coded.refused = sorted(markers | ({"?"} & set(written))), refused
    coded.keep_case, coded.case_matters = keep_case, matters
    return coded


def look_alikes(texts: list[str], *, keep_case: bool = False) -> list[tuple[str, str]]:
    """Pairs that differ only by a final full stop, what is between their words, or letter width or case."""
    first: dict[str, str] = {}
    pairs = []
    for text in texts:
        plain = unicodedata.normalize("NFKC", text)
        bare = re.sub(r"(?<=\w)[\s_-]+(?=[^\W\d])|\.$", "", plain if keep_case else plain.casefold())
        if first.setdefault(bare, text) != text:
            pairs.append((first[bare], text))
    return pairs
