"""From characters to n-grams, and from those to a text's block.

A key is 32 bits of a hash. Stored tunings and exports hold keys, so nothing about them may ever change.
"""

import math
from typing import NamedTuple

import numpy as np

from classifier.kinds.text import TEXT_WIDTH
from classifier.knn.kernels.compiler import kernel, step
from classifier.knn.kernels.sparse import Sparse

# What a character is. A SINGLE is a word by itself: an emoji, or one of a script that has no spaces.
SPACE, LETTER, DIGIT, MARK, SINGLE, PUNCTUATION = range(1, 7)
# A key's lowest bit says whether it is made of whole words, the next gives its sign, and the next its column.
OF_WORDS, NEGATIVE, COLUMN_SHIFT = 1, 2, 2
LONGEST_RUN = 4
# A text of n characters has at most this many times n + 1 n-grams.
MOST_A_CHARACTER = 5

_PRIME, _MIXER = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)
_RUN_SEED, _WORD_SEED = np.uint64(0xCBF29CE484222325), np.uint64(0x84222325CBF29CE4)
_HALF, _BLANK = np.uint64(32), 32


class Characters(NamedTuple):
    """Texts end to end, each followed by a space, after one more space."""

    codes: np.ndarray  # uint32 [character]
    classes: np.ndarray  # uint8 [character]
    starts: np.ndarray  # [text + 1]


class Known(NamedTuple):
    """The n-grams that a tuning knows. Keys are spread evenly, so their high bits say where to look."""

    keys: np.ndarray  # uint32 [n-gram], ascending
    rarities: np.ndarray  # float32 [n-gram + 1]; the last is that of any other n-gram
    firsts: np.ndarray  # int32 [(key >> shift) + 1], into `keys`
    shift: int


@step
def _add(state: np.uint64, code: int) -> np.uint64:
    return (state ^ np.uint64(code)) * _PRIME


@step
def _key(state: np.uint64, of_words: int) -> np.int64:
    mixed = (state ^ (state >> _HALF)) * _MIXER
    return np.int64(mixed >> _HALF) & ~OF_WORDS | of_words


@step
def _word_at(text: Characters, start: int) -> tuple[np.uint64, int]:
    """Its hash, and where it stops."""
    kind, stop = text.classes[start], start + 1
    state, runs_on = _add(_WORD_SEED, text.codes[start]), LETTER <= kind <= DIGIT
    while text.classes[stop] == MARK or (runs_on and text.classes[stop] == kind):
        state, stop = _add(state, text.codes[stop]), stop + 1
    return state, stop


@step
def _count(key: int, first: int, stop: int, seen: np.ndarray, grams: Sparse) -> int:
    """Count it among the entries from `first` up to `stop`, and give the new stop.

    `seen` is a hash table of entries, in which those of earlier texts count as empty.
    """
    slot = (key >> COLUMN_SHIFT) & (len(seen) - 1)
    while seen[slot] >= first:
        if grams.keys[seen[slot]] == key:
            grams.values[seen[slot]] += 1
            return stop
        slot = (slot + 1) & (len(seen) - 1)
    seen[slot], grams.keys[stop], grams.values[stop] = stop, key, 1
    return stop + 1


@kernel
def count_ngrams(text: Characters, seen: np.ndarray, grams: Sparse) -> None:
    """Each text's words, pairs of words, and runs of 2 to 4 characters, with 1 + the log of their counts.

    The first word also pairs with the text's start. A run may begin or end with a space, but spans none.
    """
    for row in range(len(text.starts) - 1):
        first = stop = grams.starts[row]
        at, end, before = text.starts[row], text.starts[row + 1], _RUN_SEED
        while at < end:
            if text.classes[at] == SPACE:
                at += 1
                continue
            word, at = _word_at(text, at)
            stop = _count(_key(word, OF_WORDS), first, stop, seen, grams)
            stop = _count(_key(before * _MIXER + word, OF_WORDS), first, stop, seen, grams)
            before = word
        for start in range(text.starts[row] - 1, end - 1):
            spaced = text.classes[start] == SPACE
            state = _add(_RUN_SEED, _BLANK if spaced else text.codes[start])
            for last in range(start + 1, start + LONGEST_RUN):
                closing = text.classes[last] == SPACE
                if closing and spaced and last == start + 1:
                    break
                state = _add(state, _BLANK if closing else text.codes[last])
                stop = _count(_key(state, 0), first, stop, seen, grams)
                if closing:
                    break
        for entry in range(first, stop):
            if grams.values[entry] > 1:
                grams.values[entry] = 1 + math.log(grams.values[entry])
        grams.starts[row + 1] = stop


@kernel
def weigh_ngrams(known: Known, grams: Sparse, places: np.ndarray) -> None:
    """Multiply by the rarities, and give each row unit length, half for its words and half for its runs.

    `places[entry]` is filled with the place among the known keys, or their number for any other.
    """
    for row in range(len(grams.starts) - 1):
        of_words = of_runs = 0.0
        for entry in range(grams.starts[row], grams.starts[row + 1]):
            key, place = grams.keys[entry], len(known.keys)
            for at in range(known.firsts[key >> known.shift], known.firsts[(key >> known.shift) + 1]):
                place = at if known.keys[at] == key else place
            value = grams.values[entry] * known.rarities[place]
            places[entry], grams.values[entry] = place, value
            of_words += value * value * (key & OF_WORDS)
            of_runs += value * value * (~key & OF_WORDS)
        for_words, for_runs = 1 / math.sqrt(2 * of_words), 1 / math.sqrt(2 * of_runs)
        for entry in range(grams.starts[row], grams.starts[row + 1]):
            grams.values[entry] *= for_words if grams.keys[entry] & OF_WORDS else for_runs


@kernel
def hash_ngrams(grams: Sparse, values: np.ndarray, column: int) -> None:
    """Fill the block that starts at this column, so that right angles are 1 apart. No n-gram is a blank."""
    for row in range(len(values)):
        block, squares = values[row, column : column + TEXT_WIDTH], 0.0
        for at in range(TEXT_WIDTH):
            block[at] = 0
        for entry in range(grams.starts[row], grams.starts[row + 1]):
            key = np.int64(grams.keys[entry])
            block[(key >> COLUMN_SHIFT) % TEXT_WIDTH] += grams.values[entry] * (1 - (key & NEGATIVE))
        for at in range(TEXT_WIDTH):
            squares += block[at] * block[at]
        factor = 1 / math.sqrt(2 * squares) if squares > 0 else np.nan
        for at in range(TEXT_WIDTH):
            block[at] *= factor


@kernel
def list_words(text: Characters, keys: np.ndarray, spans: np.ndarray) -> int:
    """Fill `keys[word]` and `spans[word, start or stop]`, and give the number of words."""
    at = count = 0
    while at < len(text.codes):
        if text.classes[at] == SPACE:
            at += 1
            continue
        word, stop = _word_at(text, at)
        keys[count], spans[count, 0], spans[count, 1] = _key(word, OF_WORDS), at, stop
        at, count = stop, count + 1
    return count
