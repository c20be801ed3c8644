import hashlib

import numpy as np
import pytest

from classifier.kinds.text import TEXT_WIDTH
from classifier.knn import words
from classifier.knn.ngrams import ngrams_of
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES
from classifier.knn.words import Lexicon, shared_spans

MIXED = ["Where is my card?", "送餐太慢，菜都凉了", "नमस्ते दुनिया", "สวัสดีครับ", "👍🏽👍🏽 !!", "Straße 12b", "?"]


def blocks(texts):
    return NO_SCORES.extend(np.full((len(texts), TEXT_WIDTH), np.nan), {0: texts})


def gap(first, second):
    return np.linalg.norm(np.subtract(*blocks([first, second])))


def test_the_hash_is_fixed_for_good():
    """Stored tunings and exports hold these keys."""
    assert ngrams_of(["a"]).keys.tolist() == [1065503405, 1864001235, 2873030264, 3782451482, 4169252032]
    digest = hashlib.sha256(ngrams_of(MIXED).keys.astype("<u4").tobytes()).hexdigest()
    assert digest[:16] == "5e73c7d8cca61217"
    assert np.flatnonzero(blocks(["a"])[0]).tolist() == [70, 171, 304, 414, 436]


def test_the_ngrams_are_words_pairs_and_runs_that_span_no_space():
    grams = ngrams_of(["go go on"])
    pairs, runs = (
        ["^ go", "go go", "go on"],
        ["_g", "go", "o_", "_go", "go_", "_go_", "_o", "on", "n_", "_on", "on_", "_on_"],
    )
    assert len(grams.keys) == len(["go", "on", *pairs, *runs])
    assert np.count_nonzero(np.isclose(grams.values, 1 + np.log(2))) == 7


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Straße", "STRASSE"),
        ("caf\u00e9", "cafe\u0301"),
        ("\uff21\uff11", "a1"),
        ("a  b\n", " a\tb"),
        ("ﬁx", "fix"),
    ],
)
def test_case_width_composition_and_spacing_make_no_gap(first, second):
    assert gap(first, second) == 0


@pytest.mark.parametrize(
    ("text", "near"),
    [
        ("where is my new card", "where's my new card?"),
        ("送餐太慢了菜都凉了", "送餐太慢菜都凉了"),
        ("อาหารอร่อยมากครับ", "อาหารอร่อยมากค่ะ"),
        ("👍👍🎉", "👍🎉"),
        ("?!?!", "?!"),
    ],
)
def test_like_texts_are_near_and_unlike_ones_about_1_apart(text, near):
    assert 0 < gap(text, near) < 0.7
    assert gap(text, "Съешь ещё этих булок") == pytest.approx(1, abs=0.1)


def test_any_text_gives_the_same_block_in_any_batch_and_a_blank_gives_none():
    random = np.random.default_rng(0)
    codes = [
        random.choice([32, 97, 98, 49, 46, 0x301, 0x4E00, 0xFDFA, 0xD800, 0], size) for size in range(300)
    ]
    texts = [*MIXED, *("x" + "".join(map(chr, each)) for each in codes), "\ufdfa" * 10_000, "a." * 5000]
    together = blocks([None, *texts, " "])
    assert np.isnan(together[[0, -1]]).all()
    np.testing.assert_array_equal(together[1:-1], [blocks([text])[0] for text in texts])
    assert (together[1:-1] ** 2).sum(axis=1) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("text", "other", "marked"),
    [
        ("My CARD, <b>lost</b>!", "lost my card, again!", ["My", "CARD", "lost"]),
        ("scarf in a car", "car", ["car"]),
        ("送餐太慢了，味道好", "好，今天送餐太晚，味道不错", ["送餐太", "味道"]),
        ("ﬁne 👍 Straße", "STRASSE👍fine", ["ﬁne", "👍", "Straße"]),
        ("???", "?", ["???"]),
        ("", "a", []),
    ],
)
def test_shared_words_are_found_where_they_stand(text, other, marked):
    assert [text[start:stop] for start, stop in shared_spans(text, other)] == marked


def test_a_stranger_shares_no_word_with_any_sample_through_any_edits(monkeypatch):
    monkeypatch.setattr(words, "FIRST_READ", 5)
    random, lexicon = np.random.default_rng(0), Lexicon(0)
    names = [first + second for first in "abcdefghij" for second in "klmnopqrst"]

    def text():
        return " ".join(random.choice(names, 2)) + "?"

    stored = {pk: text() for pk in range(40)}
    samples = Samples.from_arrays(np.zeros((40, 1)), [0] * 40, list(stored), [0])
    for step in range(100):
        gone, added = random.choice(list(stored)), random.integers(60)
        del stored[gone]
        stored[added] = text()
        samples = samples.edited([gone], [added], [[0]], [0])
        if step == 50:
            samples = Samples.from_arrays(*samples.take(samples.ids()), samples.ids(), [0])
        items, known = (
            [text() for _ in range(3)],
            {word for each in stored.values() for word in each[:-1].split()},
        )
        found = lexicon.strangers(
            samples, lambda ids: {0: [stored[pk] for pk in ids]}, [*items, None, "?", "!"]
        )
        assert found.tolist() == [
            *(known.isdisjoint(each[:-1].split()) for each in items),
            False,
            False,
            True,
        ]
