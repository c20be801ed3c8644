"""Chooses the settings and weights under which the plain vote does best."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from classifier.knn.ngrams import TextsOf, no_texts
from classifier.knn.quality.block_basis import wide_blocks
from classifier.knn.quality.candidates import Candidate, candidates, with_scores
from classifier.knn.quality.folds import FoldChoice, TunedSettings
from classifier.knn.quality.label_scores import fit_label_scores, with_total
from classifier.knn.quality.labelled import can_be_judged
from classifier.knn.quality.number_scores import NumberScores
from classifier.knn.quality.parallel import both
from classifier.knn.quality.pool import Pool
from classifier.knn.quality.units import Units
from classifier.knn.quality.validation import Trial, Validation
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores, rescored
from classifier.knn.settings import Settings
from classifier.knn.split import FOLDS, ROWS, Split

KS = (1, 2, 3, 4, 5, 7, 9, 12, 15, 20, 25, 31, 40, 50, 70, 100)

FIRST_ROUND_ITEMS = 1000  # candidates are compared on these; only the winner is tried on all the items
# Finding 100 neighbours takes four times as long as finding 31. So that first round tries only these, and
# the winner tries more than the last of them only if that was its best.
FIRST_ROUND_KS = (1, 3, 5, 9, 15, 31)

# Accuracy is a noisy judge, so it is smoothed over neighbouring k and the Brier score is taken off.
BRIER_PART = 1.0
# Picking the best of many near-equal candidates mostly picks luck, and cost 0.2 points in trials. So the
# favourite gives way only to one that beats it by this many standard errors.
CLEAR_LEAD = 1.5
# Scores have already shown that they predict unseen labels. They must also lower the vote's Brier score by
# this many standard errors, and then win on its accuracy less that score.
SCORES_LEAD = 1.0
# People read the neighbours. So k comes down, as far as READABLE_K, while that costs less than this, or for a
# number less than this share of the error.
SMALL_LOSS = 0.003
READABLE_K = 5

Progress = Callable[[float], object]


def tune(
    samples: Samples,
    settings: Settings,
    weights: np.ndarray,
    label_rank: np.ndarray | None,
    *,
    scores: Scores = NO_SCORES,
    try_scores: bool = True,
    usable: np.ndarray | None = None,
    places: np.ndarray | None = None,
    split: Split = ROWS,
    earlier: TunedSettings | None = None,
    balanced: bool = False,
    texts: TextsOf = no_texts,
    progress: Progress = lambda share: None,
) -> TunedSettings:
    """Aim for accuracy, or for balanced accuracy if `balanced`.

    Without a `label_rank`, the samples' last column is a number, and the aim is its least absolute error.
    Only the `usable` columns count: by default, those with a weight. `places` gives each column's part,
    whose columns get one weight. The result is compared with the given settings, weights and `scores`, which
    came of the tuning `earlier`, if any. `samples` have those scores' columns. Where there is too little to
    learn from, the weights are kept, with a small k.
    """
    usable, numeric = weights > 0 if usable is None else usable, label_rank is None
    if not can_be_judged(samples, numeric=numeric) or samples.stats.constant[: len(weights)][usable].all():
        counts = samples.label_counts[samples.label_counts > 0]
        vote = "steep" if any(weights[block.start] for block in wide_blocks(samples.types)) else settings.vote
        k = 3 if len(samples) > 3 and counts.min() > 1 else 1
        return TunedSettings(replace(settings, k=k, vote=vote), weights)

    pool, balanced = Pool.of(samples, len(weights), split, texts, numeric=numeric), balanced and not numeric
    pool = replace(pool, samples=rescored(pool.samples, len(weights), NO_SCORES, pool.texts_of))
    units = Units(samples, pool.values, usable, places)
    plain = candidates(pool, units, balanced=balanced, with_texts=try_scores)
    progress(0.2)
    validation = Validation(pool, label_rank, plain[0], balanced)
    one_round = validation.size <= FIRST_ROUND_ITEMS

    def try_out(candidate: Candidate) -> Trial:
        return validation.run(candidate, FIRST_ROUND_ITEMS, KS if one_round else FIRST_ROUND_KS)

    def add_scores() -> list[Candidate]:
        if not try_scores:
            return []
        if numeric:
            return NumberScores(pool, units).candidates(plain[0])
        return with_scores(plain[0], pool, units, balanced=balanced)

    def judge_the_rest() -> tuple[np.ndarray, float | None, list[Trial]]:
        before, untuned = validation.right_under(settings, weights, scores, earlier), None
        if validation.size == len(samples) and not numeric:
            is_default = settings == Settings() and np.array_equal(weights, usable) and not scores
            untuned = float(
                (before if is_default else validation.right_under(Settings(), usable * 1.0)).mean()
            )
        return before, untuned, list(map(try_out, plain))

    # Fitting scores cannot keep every core busy, so whatever does not need them is judged meanwhile.
    scored, judged = both(add_scores, judge_the_rest)
    before, untuned, first_round = judged
    progress(0.6)
    tried, first_round = plain + scored, first_round + list(map(try_out, scored))
    progress(0.8)

    @cache
    def final(place: int) -> Trial:
        trial = first_round[place]
        if one_round:
            return trial
        best = trial.variants[_best_variant(trial, validation.masses(None, FIRST_ROUND_ITEMS))]
        ks = [k for k in KS if k <= FIRST_ROUND_KS[-1] or best.k == FIRST_ROUND_KS[-1]]
        return validation.run(tried[place], validation.size, ks)

    def choose(without: int | None) -> tuple[int, int]:
        """A candidate and its variant."""
        place = _best_candidate(first_round, len(plain), validation.masses(without, FIRST_ROUND_ITEMS))
        return place, _best_variant(final(place), validation.masses(without, validation.size))

    place, variant = choose(None)
    winner, chosen = tried[place], final(place).variants[variant]
    by_fold, after = [], np.zeros(validation.size)
    for fold, (place, variant) in enumerate(map(choose, range(FOLDS))):
        own, trial, held_out = tried[place], final(place), validation.folds == fold
        weighted = own.weights[fold], winner.weights[fold]
        by_fold.append(FoldChoice(trial.variants[variant], *weighted, own.scores[fold], winner.scores[fold]))
        after[held_out] = trial.right[variant, held_out]
    result = _tuned_on(samples, chosen, winner.weights[-1], winner.scores[-1], by_fold)
    return replace(result, untuned_accuracy=untuned, comparison=validation.compare(before, after))


def refit_by_fold(
    samples: Samples,
    settings: Settings,
    weights: np.ndarray,
    scores: Scores,
    split: Split,
    texts: TextsOf = no_texts,
    *,
    numeric: bool = False,
) -> TunedSettings:
    """Stands in for the tuning of scores that came with a copy, which would flatter their own samples."""
    pool = Pool.of(samples, len(weights), split, texts, numeric=numeric)
    if numeric:
        fitted = NumberScores(pool, Units(samples, pool.values, weights > 0, None)).refitted(weights, scores)
    else:
        fitted = fit_label_scores(pool, [weights] * (FOLDS + 1), balanced=settings.balanced)
    unseen = [with_total(each, scores.weights.sum()) for each in fitted or [NO_SCORES] * FOLDS]
    by_fold = [FoldChoice(settings, weights, weights, each, each) for each in unseen[:FOLDS]]
    return _tuned_on(samples, settings, weights, scores, by_fold)


def _tuned_on(
    samples: Samples, settings: Settings, weights: np.ndarray, scores: Scores, by_fold: list[FoldChoice]
) -> TunedSettings:
    ids = samples.ids()
    return TunedSettings(settings, weights, tuple(by_fold), int(ids[0]), int(ids[-1]), scores=scores, ids=ids)


def _best_candidate(trials: list[Trial], plain_count: int, masses: np.ndarray) -> int:
    """The candidates after the first `plain_count` have scores."""
    best = [(trial, _best_variant(trial, masses)) for trial in trials]
    right, brier = np.array(
        [[trial.right[variant], trial.brier[variant]] for trial, variant in best]
    ).swapaxes(0, 1)
    merits = right - BRIER_PART * brier
    plain = _first_unless_outdone(merits[:plain_count], masses)
    if len(trials) == plain_count:
        return plain
    scored = plain_count + _first_unless_outdone(merits[plain_count:], masses)
    surer = _sure_lead(brier[plain] - brier[scored], masses, SCORES_LEAD) > 0
    return scored if surer and (merits[scored] - merits[plain]) @ masses > 0 else plain


def _first_unless_outdone(merits: np.ndarray, masses: np.ndarray) -> int:
    return int(np.argmax([_sure_lead(each - merits[0], masses, CLEAR_LEAD) for each in merits]))


def _best_variant(trial: Trial, masses: np.ndarray) -> int:
    """Its place among the variants."""
    ks = np.unique([variant.k for variant in trial.variants])
    accuracy, brier = (
        (each * masses).sum(axis=1).reshape(-1, len(ks)) for each in (trial.right, trial.brier)
    )
    padded = np.pad(accuracy, ((0, 0), (1, 1)), mode="edge")
    scores = (padded[:, :-2] + accuracy + padded[:, 2:]) / 3 - BRIER_PART * brier
    # Of equals, the one nearest READABLE_K is taken, since a vote of one or two is easily swayed.
    best_k = ks[(scores >= scores.max() - 1e-9).any(axis=0)].max()
    small_loss = SMALL_LOSS * (abs(scores.max()) if trial.is_error else 1)
    near_best = (scores >= scores.max() - small_loss) & (ks >= min(best_k, READABLE_K))
    column = int(near_best.any(axis=0).argmax())
    return int(scores[:, column].round(9).argmax()) * len(ks) + column


def _sure_lead(differences: np.ndarray, masses: np.ndarray, errors: float) -> float:
    lead = np.sum(differences * masses)
    return float(lead - errors * np.sqrt(np.sum((masses * (differences - lead)) ** 2)))
