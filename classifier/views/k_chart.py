"""Where to draw accuracy against k, in the units of the chart's viewBox."""

from math import ceil, floor, log
from typing import Any

from msgspec.structs import asdict

from classifier.services.quality.results import AccuracyAtK

LEFT, RIGHT, TOP, BOTTOM = 46, 408, 24, 190
_LABELLED_KS = (1, 2, 3, 5, 9, 15, 25, 50, 100)
_PERCENT_STEPS = (1, 2, 5, 10, 25)


def k_chart(by_k: list[AccuracyAtK], present_k: int) -> dict[str, Any] | None:
    """k runs on a log scale. Coordinates are whole numbers, so no locale can reformat them."""
    if len(by_k) < 2:
        return None
    percents = [100 * row.accuracy for row in by_k]
    step = next(step for step in _PERCENT_STEPS if max(percents) - min(percents) <= 4 * step)
    high = max(step, ceil(max(percents) / step) * step)
    low = max(0, min(floor(min(percents) / step) * step, high - 2 * step))

    def x(k: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * log(k) / log(by_k[-1].k))

    def y(percent: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (percent - low) / (high - low))

    return {
        "left": LEFT,
        "right": RIGHT,
        "points": [
            asdict(row) | {"x": x(row.k), "y": y(percent), "present": row.k == present_k}
            for row, percent in zip(by_k, percents, strict=True)
        ],
        "ks": [(k, x(k)) for k in _LABELLED_KS if k <= by_k[-1].k],
        "percents": [(percent, y(percent)) for percent in range(low, high + 1, step)],
    }
