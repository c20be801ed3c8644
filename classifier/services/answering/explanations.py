"""Why these neighbours, and why this label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifier.knn.answers import TieRule, gaps
from classifier.knn.settings import Settings
from classifier.services.arrays.snapshots import Snapshot

_TIE_RULES = {
    TieRule.NEAREST: ("nearest_voter", "The vote was level, so the label with the nearest voter won."),
    TieRule.COMMONEST: (
        "more_samples",
        "The vote was level, and so were the nearest voters, so the label with more samples won.",
    ),
    TieRule.ALPHABET: (
        "alphabet",
        "The vote, the nearest voters and the labels' sizes were level, so the first in the alphabet won.",
    ),
}


def explain(
    answer: dict[str, Any], snapshot: Snapshot, settings: Settings, item: NDArray[np.float64], tie_rule: int
) -> None:
    """Add `tie_rule` to the answer, and to each neighbour its `parts`, largest first."""
    rule = _TIE_RULES.get(TieRule(tie_rule))
    answer["tie_rule"] = rule and {"code": rule[0], "message": rule[1]}
    schema, neighbours = snapshot.schema, answer["neighbours"]
    values, _ = snapshot.samples.take(np.array([each["id"] for each in neighbours], np.int64))
    counted = np.flatnonzero((schema.weights > 0) & ~np.isnan(item))
    weighted = gaps(snapshot.samples, item, values, settings, schema.weights)[:, counted]
    for neighbour, row in zip(neighbours, weighted, strict=True):
        shares = _shares(row, settings.metric)
        neighbour["parts"] = [
            {"feature": schema.names[counted[at]], "gap": float(row[at]), "share": float(shares[at])}
            for at in np.argsort(-row, kind="stable")
        ]


def _shares(row: NDArray[np.float64], metric: str) -> NDArray[np.float64]:
    """Each gap's part in the distance: of the sum of squares, of the sum, or of being the largest."""
    if not row.any():
        return row
    relative = row / row.max()
    parts = {"euclidean": relative**2, "manhattan": relative, "chebyshev": np.floor(relative)}[metric]
    return parts / parts.sum()
