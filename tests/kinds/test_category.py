import pytest

from classifier.kinds.category import CategoryLabels

TEXTS = ["pear", "", "Fig", "unused", "2.0", "zebra", "apple", "2", "Figs", "true", "0"]


@pytest.mark.parametrize("keep_case", [False, True])
def test_labels_added_one_by_one_are_as_those_read_at_once(keep_case):
    first = CategoryLabels(TEXTS[:4], [0, 2], keep_case=keep_case)
    grown = first
    for text in TEXTS[4:]:
        grown = grown.extended(text)
    whole = CategoryLabels(TEXTS, [0, 2, *range(4, len(TEXTS))], keep_case=keep_case)
    asked = [*TEXTS, "FIG", "2.00", "1", "false", "plum"]
    assert [grown.code(text) for text in asked] == [whole.code(text) for text in asked]
    assert grown.rank.tolist() == whole.rank.tolist() == [6, 9, 4, 9, 2, 8, 3, 1, 5, 7, 0]
    assert (grown.texts, grown.in_use, grown.rank.dtype) == (whole.texts, whole.in_use, whole.rank.dtype)
    assert (first.texts, first.rank.tolist(), first.code("zebra")) == (TEXTS[:4], [1, 2, 0, 2], -1)
