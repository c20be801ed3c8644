"""Tells rows apart bit for bit, with a hash table."""

import numpy as np

from classifier.knn.kernels.compiler import kernel, step

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
# A row that finds no place by then counts as new, so no choice of values can make this slow.
_MOST_PROBES = 32


@step
def _hash(row: np.ndarray, label: int) -> np.uint64:
    mixed = np.uint64(label)
    for bits in row:
        # Whole numbers differ only in their high bits, which a product alone would not spread.
        mixed = (mixed ^ bits ^ (bits >> np.uint64(32))) * _SPREAD
    return mixed >> np.uint64(32)


@step
def _are_equal(row: np.ndarray, other: np.ndarray) -> bool:
    differences = np.uint64(0)
    for column in range(len(row)):
        differences |= row[column] ^ other[column]
    return not differences


@kernel
def number_rows(
    bits: np.ndarray, labels: np.ndarray, table: np.ndarray, numbers: np.ndarray, firsts: np.ndarray
) -> int:
    """Give equal rows one number, and note the first row of each. Gives how many, or -1 if `firsts` is full.

    `table` starts as -1, and its length is a power of two.
    """
    count = 0
    for row in range(len(bits)):
        start, number = _hash(bits[row], labels[row]), count
        for probe in range(np.uint64(_MOST_PROBES)):
            place = (start + probe) & np.uint64(len(table) - 1)
            held = table[place]
            if held < 0:
                table[place] = count
                break
            if labels[firsts[held]] == labels[row] and _are_equal(bits[firsts[held]], bits[row]):
                number = held
                break
        if number == count:
            if count == len(firsts):
                return -1
            firsts[count] = row
            count += 1
        numbers[row] = number
    return count
