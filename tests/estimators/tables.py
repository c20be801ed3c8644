"""A made-up table with every kind of feature, each of which bears on the label."""

import numpy as np
import pandas as pd

WORDS = {
    True: ["bright", "renovated", "sunny", "spacious", "quiet", "modern"],
    False: ["damp", "dated", "noisy", "cramped", "dark", "worn"],
}
FILLERS = ["rooms", "garden", "near", "the", "station", "with", "a", "kitchen", "and", "street", "view"]
KINDS = {
    "listing id": "extra",
    "area": "numeric",
    "rooms": "numeric",
    "type": "nominal",
    "district": "nominal",
    "garage": "nominal",
    "sold": "date",
    "advert": "text",
    "photo": "vector",
}


def homes(count, seed=0):
    """The table, and its prices."""
    random = np.random.default_rng(seed)
    area, good = random.uniform(40, 200, count).round(1), random.random(count) < 0.5
    days, photo = random.integers(0, 1000, count), random.normal(size=(count, 4)).round(3)
    table = pd.DataFrame(
        {
            "listing id": [f"L{number}" for number in random.choice(10**6, count, replace=False)],
            "area": area,
            "rooms": random.integers(1, 7, count),
            "type": random.choice(["condo", "house", "flat"], count),
            "district": pd.Categorical(random.choice([10, 20, 30], count)),
            "garage": random.random(count) < 0.4,
            "sold": pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D"),
            "advert": [
                " ".join([*random.choice(WORDS[each], 2), *random.choice(FILLERS, 6)])
                for each in good.tolist()
            ],
            "photo": photo.tolist(),
        }
    )
    worth = (
        area / 200
        + 0.4 * good
        + 0.3 * (table["type"] == "house")
        + 0.15 * (table["district"] == 20)
        + 0.15 * table["garage"]
        + 0.3 * np.sin(days / 365.25 * 2 * np.pi)
        + 0.25 * photo[:, 0] / np.linalg.norm(photo, axis=1)
    )
    for name in ("area", "type", "sold", "advert", "photo"):
        table[name] = table[name].mask(random.random(count) < 0.04)
    return table, (100_000 * np.exp(worth + random.normal(0, 0.05, count))).round().rename("price")


def bands(prices):
    return pd.Series(np.select([prices < 210_000, prices < 330_000], ["low", "middle"], "high"), name="band")
