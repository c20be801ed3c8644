"""Texts in any language, as the n-grams that they are measured by."""

import sys
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from classifier.kinds.base import Texts
from classifier.knn.arrays import frozen
from classifier.knn.kernels import ngrams
from classifier.knn.kernels.ngrams import MOST_A_CHARACTER, Characters, Known, count_ngrams, weigh_ngrams
from classifier.knn.kernels.sparse import Sparse

# The texts of the samples with these ids.
TextsOf = Callable[[np.ndarray], Texts]
TEXTS_AT_ONCE = 128

# Scripts that put no spaces between words, by how their characters' names begin.
_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
# By code point, and 0 until the character is first met.
_classes = np.zeros(sys.maxunicode + 1, np.uint8)


def no_texts(ids: np.ndarray) -> Texts:
    return {}


def folded(text: str) -> str:
    """Without the differences of case, width and composition."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    if character.isspace() or category == "Cc" or character == "\N{ZERO WIDTH SPACE}":
        return ngrams.SPACE
    if category[0] == "M" or category == "Cf":
        return ngrams.MARK
    if category[0] == "L":
        return ngrams.SINGLE if unicodedata.name(character, "").startswith(_UNSPACED) else ngrams.LETTER
    # Characters that this Python does not know yet are mostly emoji, and so keep their class when it does.
    return {"N": ngrams.DIGIT, "P": ngrams.PUNCTUATION}.get(category[0], ngrams.SINGLE)


def characters(texts: Sequence[str]) -> Characters:
    """Of the texts as they are, not folded."""
    codes = np.frombuffer(" ".join(["", *texts, ""]).encode("utf-32-le", "surrogatepass"), np.uint32)
    classes = _classes[codes]
    if not classes.all():
        for code in np.unique(codes[classes == 0]).tolist():
            _classes[code] = _class_of(chr(code))
        classes = _classes[codes]
    return Characters(codes, classes, np.cumsum([1, *(len(text) + 1 for text in texts)]))


def ngrams_of(texts: Sequence[str | None]) -> Sparse:
    """A row for each text, by key. A blank has none."""
    text = characters([folded(each or "") for each in texts])
    most, longest = MOST_A_CHARACTER * len(text.codes), int(np.diff(text.starts).max(initial=0))
    grams = Sparse(np.zeros(len(texts) + 1, np.int64), np.empty(most, np.uint32), np.empty(most, np.float32))
    count_ngrams(text, np.full(2 << (MOST_A_CHARACTER * longest).bit_length(), -1, np.int64), grams)
    return Sparse(grams.starts, grams.keys[: grams.starts[-1]], grams.values[: grams.starts[-1]])


def absent_ngrams(keys: np.ndarray, texts: Sequence[str | None]) -> np.ndarray:
    """Those of the ascending keys that none of the texts has."""
    present = np.zeros(len(keys) + 1, np.bool_)
    present[weighed(ngrams_of(texts), known_ngrams(keys, np.ones(len(keys) + 1))).keys] = True
    return keys[~present[:-1]]


def known_ngrams(keys: np.ndarray, rarities: np.ndarray) -> Known:
    shift = 32 - len(keys).bit_length()
    firsts = keys.astype(np.int64).searchsorted(np.arange((1 << 32 - shift) + 1) << shift)
    return Known(frozen(keys, np.uint32), frozen(rarities, np.float32), frozen(firsts, np.int32), shift)


ALL_ALIKE = known_ngrams(np.empty(0), np.ones(1))


def weighed(grams: Sparse, known: Known) -> Sparse:
    """Weigh the n-grams where they are, and give the same rows by place among the known ones."""
    places = np.empty_like(grams.keys)
    weigh_ngrams(known, grams, places)
    return grams._replace(keys=places)
