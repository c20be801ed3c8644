"""Tuning on texts and vectors."""

import msgspec
import numpy as np
import pytest

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.kinds.layout import Layout
from classifier.knn.answers import classify
from classifier.knn.quality import block_basis, block_ridge
from classifier.knn.quality.block_basis import BlockBasis
from classifier.knn.quality.block_ridge import FREEDOMS, JointRidge
from classifier.knn.quality.conformal import PlausibleLabels
from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.tuning import tune
from classifier.knn.quality.unusual import UnusualThreshold, odd_features
from classifier.knn.samples import Samples
from classifier.knn.score_definitions import (
    ScoreHeading,
    ScoresDefinition,
    check_scores,
    define_scores,
    read_scores,
)
from classifier.knn.scores import MAX_SCORES, NO_SCORES, rescored
from classifier.knn.settings import Settings
from tests.knn.quality.tables import RANK, blobs, samples_of

WORDS = ["".join(each) for each in np.random.default_rng(0).choice(list("abcdefghijklmnop"), (600, 6))]


def remarks(count, random):
    return [" ".join(random.choice(WORDS[200:], 8)) for _ in range(count)]


def topics(count, labels=4, seed=0):
    """Each text has two words of its label among eight that say nothing."""
    random, truth = np.random.default_rng(seed), np.arange(count) % labels
    own = (" ".join(random.choice(WORDS[5 * label : 5 * label + 5], 2)) for label in truth)
    return [f"{words} {rest}" for words, rest in zip(own, remarks(count, random), strict=True)], truth


class Table:
    """Its first `count` rows are the samples, and the rest are held out."""

    def __init__(self, count, labels, **columns):
        self.names, self.labels = list(columns), labels
        kinds = [KINDS[name.partition("_")[0]] for name in columns]
        self.layout = Layout([kind({"length": 16} if kind is KINDS["vector"] else {}) for kind in kinds])
        self.rows = list(zip(*columns.values(), strict=True))
        self.ids, self.held_out = np.arange(count), np.arange(count, len(labels))
        values = NO_SCORES.extend(*self.encoded(self.rows[:count]))
        untuned = Samples.from_arrays(values, labels[:count], self.ids, self.layout.types)
        ones = np.ones(self.layout.width)
        self.chosen = chosen = tune(
            untuned, Settings(), ones, RANK, places=self.layout.parts, texts=self.texts
        )
        self.scores, self.weights = (
            chosen.scores,
            dict(zip(columns, chosen.weights[self.layout.starts], strict=True)),
        )
        self.samples = rescored(untuned, len(ones), chosen.scores, self.texts)

    def encoded(self, rows):
        return self.layout.encode(rows), self.layout.texts(rows)

    def texts(self, ids):
        return self.layout.texts([self.rows[at] for at in ids])

    def answers(self, rows, samples=None):
        items, weights = (
            self.scores.extend(*self.encoded(rows)),
            self.scores.extend_weights(self.chosen.weights),
        )
        return classify(samples or self.samples, items, self.chosen.settings, weights, RANK)

    def accuracy(self):
        return np.mean(self.answers(self.rows[len(self.ids) :]).labels == self.labels[self.held_out])

    def shown(self, tuning):
        measure = self.samples, self.chosen.settings, self.chosen.weights, RANK
        found = evaluate(*measure, scores=self.scores, texts=self.texts, tuning=tuning)
        return np.mean(found.answered == found.truth)


@pytest.fixture(scope="module")
def mixed():
    """The text tells half of the label and the vector the other half. Some of each are blank."""
    random, (texts, first) = np.random.default_rng(1), topics(700, 3)
    second = random.integers(2, size=700)
    vectors = (random.normal(size=(700, 16)) + 2 * second[:, None] * (np.arange(16) < 4)).tolist()
    texts[:400:17], vectors[:400:19] = [None] * 24, [None] * 22
    noise = random.normal(size=700).tolist()
    return Table(
        400, 2 * first + second, numeric=noise, text=texts, vector=vectors, text_2=remarks(700, random)
    )


def test_texts_and_vectors_mix_and_a_text_that_says_nothing_is_dropped(mixed):
    assert mixed.accuracy() > 0.85
    assert mixed.weights["text_2"] == 0 < min(mixed.weights["text"], mixed.weights["vector"])
    assert mixed.layout.starts[3] not in mixed.scores.columns


def test_terms_add_up_to_the_scores_and_a_sample_is_at_0_from_itself(mixed):
    values, texts = mixed.encoded(mixed.rows[:400])
    scores, terms = mixed.scores.of(values, texts), mixed.scores.by_term(values, texts)
    given = ~np.isnan(scores)
    assert terms.sum(axis=1)[given] == pytest.approx(scores[given])
    assert terms.mean(axis=0) == pytest.approx(0, abs=1e-4)
    assert terms.sum(axis=1).std(axis=0) == pytest.approx(1, abs=0.01)
    assert not terms[0, [term.is_block for term in mixed.scores.terms]].any()
    assert np.isnan(scores[0]).all()
    assert [mixed.answers([row]).nearest()[1][0, 0] for row in mixed.rows[1:6]] == [0] * 5


def definition_of(table):
    headings = [ScoreHeading("a score", None, weight) for weight in table.scores.weights.tolist()]
    encoded = msgspec.json.encode(define_scores(table.scores, headings, table.names, table.layout))
    return msgspec.json.decode(encoded, type=ScoresDefinition)


def test_a_definition_gives_the_same_columns_to_the_bit(mixed):
    definition = definition_of(mixed)
    check_scores(definition, dict(zip(mixed.names, mixed.layout.kinds, strict=True)))
    read = read_scores(definition, mixed.names, mixed.layout, int)
    np.testing.assert_array_equal(*(each.extend(*mixed.encoded(mixed.rows)) for each in (read, mixed.scores)))


@pytest.mark.parametrize("feature", ["text", "vector"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda term: setattr(term.block, "amounts", term.block.amounts[:-9]),
        lambda term: setattr(term.block, "amounts", b"junk"),
        lambda term: setattr(term.block, "ngrams", b"" if term.block.ngrams else term.block.amounts),
        lambda term: setattr(term.block, "centre", []),
        lambda term: setattr(term, "block", None),
        lambda term: setattr(term, "column", 1),
    ],
)
def test_a_damaged_definition_is_refused(mixed, feature, damage):
    definition = definition_of(mixed)
    damage(next(term for term in definition.terms if term.feature == feature))
    with pytest.raises(BadInput, match=f"“{feature}” does not suit"):
        check_scores(definition, dict(zip(mixed.names, mixed.layout.kinds, strict=True)))


def test_many_labels_have_a_score_each_and_are_judged_on_unseen_folds():
    texts, labels = topics(900, 20)
    table = Table(300, labels, text=[text.partition(" ")[2] for text in texts])
    assert len(table.scores) == 20 > MAX_SCORES
    assert table.accuracy() > 0.6
    assert table.shown(table.chosen) < table.accuracy() + 0.02 < table.shown(None)


def test_shuffled_labels_get_no_score_and_no_flattering_figure():
    texts, labels = topics(300, 2)
    table = Table(300, np.random.default_rng(0).permutation(labels), text=texts)
    assert len(table.scores) == 0
    assert table.shown(table.chosen) < 0.6


def test_a_near_copy_takes_the_new_label_of_a_relabelled_or_added_text():
    texts, labels = topics(440)
    table, followed = Table(400, labels, text=texts), []
    for at in range(360, 440):
        edited = table.samples.edited([], [at], table.scores.extend(*table.encoded([table.rows[at]])), [9])
        followed.append(table.answers([[f"{texts[at][:-7]} thanks"]], edited).labels[0] == 9)
    assert len(table.scores) and np.mean(followed) > 0.95


def test_plausible_labels_hold_though_scores_fit_their_own_texts_closely():
    texts, labels = topics(2600, 3)
    random = np.random.default_rng(0)
    labels = np.where(random.random(2600) < 0.2, random.integers(3, size=2600), labels)
    table = Table(800, labels, text=texts)
    measure = table.samples, table.chosen.settings, table.chosen.weights, RANK
    found = evaluate(*measure, scores=table.scores, texts=table.texts, tuning=table.chosen)
    plausible, answers = PlausibleLabels(found.calibration, range(3)), table.answers(table.rows[800:])
    assert len(table.scores) and table.chosen.settings.k >= 31
    assert np.mean([label in plausible(*answers.votes(at)) for at, label in enumerate(labels[800:])]) > 0.94


def test_a_text_too_weak_to_lead_leaves_the_vote_alone():
    values, labels = blobs([150, 150], apart=2.5, width=1)
    table = Table(300, labels, numeric=values[:, 0].tolist(), text=remarks(300, np.random.default_rng(0)))
    assert table.weights["text"] == 0 and table.chosen.settings.vote != "steep"


def test_no_ngram_of_a_single_sample_is_stored_and_work_is_bounded(monkeypatch):
    texts, labels = topics(200)
    rarities = block_basis.rarities_of({0: ["the secret", "the", "the"]})
    assert (
        rarities.terms[0].points.tolist()
        == block_basis.rarities_of({0: ["the"] * 2}).terms[0].points.tolist()
    )
    monkeypatch.setattr(block_basis, "MAX_AMOUNTS", 4000)
    assert Table(200, labels, text=texts).scores.terms[0].amounts.shape == (1000, 4)
    assert block_basis.affordable_rows([range(512)], {0: [" ".join(WORDS)] * 3}, 200) < 300


def test_the_joint_fit_is_plain_ridge_regression(monkeypatch):
    monkeypatch.setattr(block_ridge, "TOLERANCE", 1e-6)
    random, rows = np.random.default_rng(0), np.arange(60)
    values, texts = random.normal(size=(60, 5)), {5: [None, *topics(59)[0]]}
    values[3] = np.nan
    blocks = [BlockBasis(each, values, texts, rows, 2) for each in (range(5), range(5, 517))]
    design, targets = random.normal(size=(60, 3)) * [0.01, 1, 100], 1e40 * random.normal(size=(60, 2))
    plain, own = JointRidge(design, blocks).solve(targets, (3, 5))
    factors = [np.sqrt(FREEDOMS[at] * block.scale) for at, block in zip((3, 5), blocks, strict=True)]
    parts = [
        block.times(np.eye(len(each))) * by for block, each, by in zip(blocks, own, factors, strict=True)
    ]
    whole = np.hstack([design, *parts])
    expected = whole.T @ np.linalg.solve(whole @ whole.T + np.eye(60), targets)
    assert np.vstack([plain, *map(np.divide, own, factors)]) == pytest.approx(expected, abs=1e36)


def test_a_vector_of_another_sort_is_unusual_though_no_gap_passes_1():
    random = np.random.default_rng(0)
    centres = random.normal(size=(9, 200))
    vectors = centres[np.append(np.arange(600) % 8, [8] * 20)] + 1.3 * random.normal(size=(620, 200))
    vectors /= np.sqrt(2) * np.linalg.norm(vectors, axis=1, keepdims=True)
    samples = Samples.from_arrays(vectors[:400], np.arange(400) % 8, np.arange(400), [2] + [3] * 199)
    measure = Settings(), np.ones(200)
    unusual = UnusualThreshold(samples, *measure).unusual(
        samples, classify(samples, vectors[400:], *measure, RANK).reach
    )
    assert unusual.tolist() == [False] * 200 + [True] * 20
    assert odd_features(samples, np.array([vectors[400], -2 * vectors[400]]), *measure) == [[], [0]]


def test_cosine_is_chosen_for_spectra_whose_level_means_nothing():
    random, labels = np.random.default_rng(0), np.arange(120) % 20
    values = (3 + random.normal(size=(20, 60))[labels] * 0.3) * random.lognormal(0, 1, (120, 1))
    assert tune(samples_of(values, labels), Settings(), np.ones(60), RANK).settings.metric == "cosine"
