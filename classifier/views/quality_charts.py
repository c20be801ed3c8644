"""Where to draw the quality page's charts, in the units of their viewBoxes.

Coordinates are whole numbers, so no locale can reformat them.
"""

from collections.abc import Sequence
from math import ceil, floor, log, log10
from statistics import median
from typing import Any

from msgspec.structs import asdict

from classifier.knn.reading.amounts import amount
from classifier.services.quality.results import AccuracyAtK, Prediction

LEFT, RIGHT, TOP, BOTTOM = 62, 408, 24, 190
SQUARE_BOTTOM = 330
_LABELLED_KS = (1, 2, 3, 5, 9, 15, 25, 50, 100)
_PERCENT_STEPS = (1, 2, 5, 10, 25)
_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
# If the largest value is this many times the median, a plain scale crowds the rest into a corner.
_LONG_TAIL = 8


def k_chart(by_k: list[AccuracyAtK], present_k: int) -> dict[str, Any] | None:
    """Accuracy or error against k, which runs on a log scale."""
    if len(by_k) < 2:
        return None
    if by_k[0].accuracy is None:
        heights = [row.mean_absolute_error or 0 for row in by_k]
        ticks = [(tick, _short(tick)) for tick in _even_ticks(min(heights), max(heights))]
    else:
        heights = [100 * (row.accuracy or 0) for row in by_k]
        ticks = [(tick, f"{tick}%") for tick in _percent_ticks(min(heights), max(heights))]
    low, high = ticks[0][0], ticks[-1][0]

    def x(k: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * log(k) / log(by_k[-1].k))

    def y(height: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (height - low) / (high - low))

    return {
        "left": LEFT,
        "right": RIGHT,
        "points": [
            asdict(row) | {"x": x(row.k), "y": y(height), "present": row.k == present_k}
            for row, height in zip(by_k, heights, strict=True)
        ],
        "ks": [(k, x(k)) for k in _LABELLED_KS if k <= by_k[-1].k],
        "ticks": [(text, y(tick)) for tick, text in ticks],
    }


def prediction_chart(predictions: Sequence[Prediction]) -> dict[str, Any] | None:
    """Predicted against true, on one scale, so that a perfect prediction lies on the diagonal."""
    if not predictions:
        return None
    numbers = [number for each in predictions for number in (each.label, each.value)]
    low, high = min(numbers), max(numbers)
    logarithmic = low > 0 and high > _LONG_TAIL * median(numbers)
    ticks = _log_ticks(low, high) if logarithmic else _even_ticks(low, high)
    scale = log if logarithmic else float

    def along(number: float, start: int, stop: int) -> int:
        first, last = scale(ticks[0]), scale(ticks[-1])
        return round(start + (stop - start) * (scale(number) - first) / (last - first))

    def at(true: float, predicted: float) -> tuple[int, int]:
        return along(true, LEFT, RIGHT), along(predicted, SQUARE_BOTTOM, TOP)

    return {
        "left": LEFT,
        "right": RIGHT,
        "top": TOP,
        "bottom": SQUARE_BOTTOM,
        "logarithmic": logarithmic,
        "points": [(each, *at(each.label, each.value)) for each in predictions],
        "ticks": [(_short(tick), *at(tick, tick)) for tick in ticks],
    }


def _percent_ticks(least: float, most: float) -> range:
    step = next(step for step in _PERCENT_STEPS if most - least <= 4 * step)
    high = max(step, ceil(most / step) * step)
    return range(max(0, min(floor(least / step) * step, high - 2 * step)), high + 1, step)


def _even_ticks(least: float, most: float) -> list[float]:
    """From two to six round numbers that enclose these."""
    span = max(most - least, 1e-3 * abs(most), 1e-100) if most or least else 1
    unit = 10.0 ** floor(log10(span / 4))
    step = next(each * unit for each in (1, 2, 5, 10, 20) if span <= 4 * each * unit)
    first = floor(least / step)
    return [count * step for count in range(first, max(ceil(most / step), first + 1) + 1)]


def _log_ticks(least: float, most: float) -> list[float]:
    first, last = floor(log10(least)), ceil(log10(most))
    if most > 300 * least:
        step = ceil((last - first) / 5)
        return [10.0**power for power in range(first, last + step, step)]
    ticks = [each * 10.0**power for power in range(first - 1, last + 1) for each in (1, 3)]
    below, above = max(tick for tick in ticks if tick <= least), min(tick for tick in ticks if tick >= most)
    return [tick for tick in ticks if below <= tick <= above]


def _short(number: float) -> str:
    if not 10_000 <= abs(number) < 1e15:
        return amount(number) if abs(number) >= 1e-4 else f"{number:z.4g}"
    size, suffix = next(each for each in _SUFFIXES if abs(number) >= each[0])
    return f"{number / size:.6g}{suffix}"
