"""Which words a text shares with another, or with any sample."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import ref

import numpy as np

from classifier.knn.kernels.ngrams import MARK, PUNCTUATION, SINGLE, list_words
from classifier.knn.ngrams import TextsOf, characters, folded
from classifier.knn.samples import Samples

FIRST_READ = 1000
_READ_AT_ONCE = 10_000


class _Words(NamedTuple):
    """Arrays [word], in the order of the texts."""

    keys: np.ndarray
    rows: np.ndarray
    spans: np.ndarray  # [word, start or stop], within its text
    classes: np.ndarray  # of its first character


def _words(texts: Sequence[str]) -> _Words:
    text = characters(texts)
    keys, spans = np.empty(len(text.codes), np.uint32), np.empty((len(text.codes), 2), np.int64)
    count = list_words(text, keys, spans)
    keys, spans = keys[:count], spans[:count]
    rows = text.starts.searchsorted(spans[:, 0], side="right") - 1
    return _Words(keys, rows, spans - text.starts[rows, None], text.classes[spans[:, 0]])


def _telling(words: _Words) -> np.ndarray:
    """Punctuation says something only in a text that has nothing else."""
    wordy = (words.classes != PUNCTUATION) & (words.classes != MARK)
    return wordy | ~np.isin(words.rows, words.rows[wordy])


@lru_cache(maxsize=4)
def _markable(text: str) -> list[tuple[str, int, int]]:
    """Folded words with their spans. In a script without spaces, a word is a pair of adjacent characters."""
    words = _words([text])
    kept = _telling(words)
    spans, classes = words.spans[kept].tolist(), words.classes[kept].tolist()
    unspaced = [
        kind == SINGLE and text[start].isalpha() for (start, _), kind in zip(spans, classes, strict=True)
    ]
    found, paired = [], False
    for at, (start, stop) in enumerate(spans):
        was_paired, paired = (
            paired,
            unspaced[at] and any(unspaced[at + 1 : at + 2]) and spans[at + 1][0] == stop,
        )
        if paired or not was_paired:
            end = spans[at + 1][1] if paired else stop
            found.append((folded(text[start:end]), start, end))
    return found


def shared_spans(text: str, other: str) -> list[tuple[int, int]]:
    """Where `text` has words that `other` has too: ascending (start, stop) pairs that do not touch."""
    wanted, spans = {word for word, _, _ in _markable(other)}, list[tuple[int, int]]()
    for word, start, stop in _markable(text):
        if word in wanted:
            spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, stop))
    return spans


class _Witnesses(NamedTuple):
    """For each word, one sample of a body that has it."""

    body: ref
    whole: bool
    keys: np.ndarray  # ascending
    ids: np.ndarray


class Lexicon:
    """The words of one text feature's samples. It follows their edits, and reads no more than it must.

    A few samples settle nearly every item. All are read when an item first shares no word with those.
    """

    def __init__(self, column: int):
        self._column = column
        self._held: _Witnesses | None = None

    def strangers(self, samples: Samples, texts: TextsOf, items: Sequence[str | None]) -> np.ndarray:
        """Which of the items have words, yet none that any sample has."""
        words = _words([folded(item or "") for item in items])
        keys, rows = (each[_telling(words)] for each in (words.keys, words.rows))
        strange = np.isin(np.arange(len(items)), rows)
        if not strange.any():
            return strange
        held = self._held
        if held is None or held.body() is not samples.body:
            held = self._survey(samples, texts, FIRST_READ)
        sure, lost = _witnessed(samples, held, keys)
        strange[rows[sure]] = False
        if strange.any():
            strange[rows[np.isin(keys, self._read(texts, samples.rows.tail_ids)[0])]] = False
        if strange[rows[lost] if held.whole else rows].any():
            strange[rows[_witnessed(samples, self._survey(samples, texts, len(samples)), keys)[0]]] = False
        return strange

    def _survey(self, samples: Samples, texts: TextsOf, count: int) -> _Witnesses:
        ids = np.setdiff1d(samples.pick(count), samples.rows.tail_ids)
        held = _Witnesses(ref(samples.body), count >= len(samples), *self._read(texts, ids))
        self._held = held
        return held

    def _read(self, texts: TextsOf, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct words of these samples, and for each the first sample that has it."""
        keys, owners = np.empty(0, np.uint32), ids[:0]
        for start in range(0, len(ids), _READ_AT_ONCE):
            part = ids[start : start + _READ_AT_ONCE]
            words = _words([folded(text or "") for text in texts(part)[self._column]])
            keys, firsts = np.unique(np.append(keys, words.keys), return_index=True)
            owners = np.append(owners, part[words.rows])[firsts]
        return keys, owners


def _witnessed(samples: Samples, held: _Witnesses, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which words have a witness that is as it was, and which have one that was edited or deleted."""
    listed = np.isin(keys, held.keys)
    rows = np.full(len(keys), -1)
    rows[listed] = samples.rows_of(held.ids[held.keys.searchsorted(keys[listed])])
    sure = (rows >= 0) & (rows < len(samples.body.ids))
    return sure, listed & ~sure
