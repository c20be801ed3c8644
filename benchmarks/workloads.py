"""The tables that the engine is timed on."""

import gzip
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

_MLBENCH = Path("/usr/lib/R/site-library/mlbench/data")
_FASHION = Path("/usr/share/datasets/fashion-mnist")


class Workload(NamedTuple):
    values: np.ndarray  # float64[sample, feature]
    labels: np.ndarray  # codes
    items: np.ndarray
    item_labels: np.ndarray

    @classmethod
    def split(cls, values: np.ndarray, labels: np.ndarray, samples: int) -> "Workload":
        """The first rows are the samples, and the rest the items."""
        values, codes = np.ascontiguousarray(values, np.float64), np.unique(labels, return_inverse=True)[1]
        return cls(values[:samples], codes[:samples], values[samples:], codes[samples:])

    @property
    def shape(self) -> str:
        return "{:,} x {}".format(*self.values.shape)


def _installed(path: Path, package: str) -> Path:
    if not path.exists():
        raise SystemExit(f"{path} is missing. On Debian or Ubuntu: sudo apt-get install {package}")
    return path


def mlbench(name: str, label: str, samples: int) -> Workload:
    """A table of the UCI repository, as R's mlbench package has it."""
    import rdata

    with warnings.catch_warnings(action="ignore"):
        frame = rdata.read_rda(_installed(_MLBENCH / f"{name}.rda", "r-cran-mlbench"))[name]
    labels = frame.pop(label).astype(str).to_numpy()
    return Workload.split(frame.astype(float).to_numpy(), labels, samples)


def letter() -> Workload:
    return mlbench("LetterRecognition", "lettr", 15_000)


def clusters(samples: int, features: int, items: int) -> Workload:
    """20 Gaussian clusters of unit variance, their centres drawn with standard deviation 2."""
    random = np.random.default_rng(0)
    centres = random.normal(0, 2, (20, features))
    labels = random.integers(20, size=samples + items)
    return Workload.split(centres[labels] + random.normal(size=(len(labels), features)), labels, samples)


def noise(samples: int, features: int, items: int) -> Workload:
    random = np.random.default_rng(0)
    count = samples + items
    return Workload.split(random.normal(size=(count, features)), random.integers(10, size=count), samples)


def fashion() -> Workload:
    """Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017)."""

    def read(kind: str, header: int) -> np.ndarray:
        files = [
            _installed(_FASHION / f"{part}-{kind}-ubyte.gz", "dataset-fashion-mnist")
            for part in ("train", "t10k")
        ]
        return np.concatenate(
            [np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=header) for f in files]
        )

    return Workload.split(read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8), 60_000)


ENGINE: dict[str, Callable[[], Workload]] = {
    "Letter": letter,
    "Shuttle": lambda: mlbench("Shuttle", "Class", 43_500),
    "Satellite": lambda: mlbench("Satellite", "classes", 4_435),
    "Clusters, narrow": lambda: clusters(1_000_000, 3, 100_000),
    "Clusters": lambda: clusters(1_000_000, 16, 2_000),
    "Gaussian noise": lambda: noise(100_000, 64, 2_000),
    "Fashion-MNIST": fashion,
}
