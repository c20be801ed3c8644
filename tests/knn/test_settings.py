import subprocess
import sys

import pytest

from classifier.errors import BadInput
from classifier.knn.settings import Settings, check_weight


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("k", k) for k in (0, 101, True, 2.5, "3", None)),
        ("metric", "hamming"),
        ("metric", []),
        ("scaling", None),
        ("vote", ""),
        ("balanced", 1),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(BadInput, match=name) as refusal:
        Settings(**{name: value})
    assert list(refusal.value.fields) == [name]


@pytest.mark.parametrize("weight", [-1, 1e-7, 2e6, float("nan"), float("inf"), True, "1", None])
def test_bad_weights(weight):
    with pytest.raises(BadInput, match="weight"):
        check_weight(weight)


def test_good_weights():
    assert [check_weight(weight) for weight in (0, 1e-6, 3, 1e6)] == [0, 1e-6, 3, 1e6]


def test_settings_import_without_numba_or_django():
    code = "import sys, classifier.knn.settings; sys.exit('numba' in sys.modules or 'django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
