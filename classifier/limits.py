"""Size limits. Each is a setting: `samples` is read from KNNSITE_MAX_SAMPLES, and so on."""

from dataclasses import dataclass

from classifier.errors import TooLarge

MB = 1_000_000
_WIDTHS = "a text takes 512, and a vector as many as its length"


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 500 * MB
    workbook_bytes: int = 1000 * MB
    samples: int = 10_000_000
    features: int = 32_768
    columns: int = 65_536
    cells: int = 250_000_000
    labels: int = 10_000
    json_bytes: int = 32 * MB
    json_items: int = 10_000
    visitor_json_bytes: int = 1 * MB
    visitor_json_items: int = 100
    reply_values: int = 5_000_000
    batch_seconds: int = 20
    bulk_samples: int = 100_000
    waiting_jobs: int = 20
    undo_bytes: int = 1000 * MB
    memory_cache_bytes: int = 2000 * MB
    disk_cache_bytes: int = 20_000 * MB

    def check_dataset(
        self, *, samples: int = 0, features: int = 0, columns: int = 0, labels: int = 0
    ) -> None:
        """`columns` are those that the features take in the engine, where that is more than one each."""
        wide = columns > features
        for what, count, limit in (
            ("samples", samples, self.samples),
            ("features", features, self.features),
            (f"columns ({_WIDTHS})", columns * wide, self.columns),
            (
                f"cells (samples times columns; {_WIDTHS})" if wide else "cells (samples times features)",
                samples * max(features, columns),
                self.cells,
            ),
            ("labels", labels, self.labels),
        ):
            if count > limit:
                raise TooLarge(f"A dataset holds at most {limit:,} {what}; this would make {count:,}.")

    def check_extra_columns(self, count: int) -> None:
        if count > self.features:
            raise TooLarge(
                f"A dataset holds at most {self.features:,} extra columns; this would make {count:,}."
            )
