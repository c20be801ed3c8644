"""All that predicting a label and predicting a number have in common."""

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import cache, partial
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np

from classifier.errors import BadInput
from classifier.estimators.features import EXTRA, Features
from classifier.estimators.fitted import Fitted, Target, new_model
from classifier.estimators.frames import as_texts, frame_of, samples_of
from classifier.estimators.parameters import (
    column_kinds,
    given_flag,
    given_kinds,
    given_relations,
    given_weights,
    plain,
)
from classifier.kinds import KINDS
from classifier.knn.filters import NO_FILTER, Filter
from classifier.knn.model import Calibrated, Model
from classifier.knn.reading.results import AnyAnswer
from classifier.knn.reading.verdicts import Verdicts
from classifier.knn.reading.where import parse_filter
from classifier.knn.scores import NO_SCORES
from classifier.knn.settings import MAX_SHOWN, Settings
from classifier.values import check_count

Where = Mapping[str, Any] | None
Same = Sequence[str] | str | None
_SETTINGS = [each.name for each in fields(Settings)]


class NotFitted(BadInput, AttributeError):
    """As in scikit-learn, it is both a ValueError and an AttributeError."""


class Estimator(ABC):
    """`where` and `same` limit the samples that may be neighbours, as they do in the API."""

    _predicts_number: ClassVar[bool]
    nominal: Any
    weights: Any
    kinds: Any
    tune: bool

    @classmethod
    @cache
    def _parameters(cls) -> list[str]:
        return list(inspect.signature(cls).parameters)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._parameters()}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := parameters.keys() - set(self._parameters()):
            raise BadInput(f"{', '.join(sorted(unknown))} is not one of {', '.join(self._parameters())}")
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({parameters})"

    @abstractmethod
    def _target(self, y: Any, count: int) -> tuple[Target, dict[str, Any]]:
        """The labels or numbers, and the attributes that they give a fitted estimator."""

    @abstractmethod
    def _loaded(self, model: Model) -> dict[str, Any]:
        """Those attributes, for a loaded one."""

    def fit(self, X: Any, y: Any, groups: Any = None, time: Any = None) -> Self:
        """Keep a copy of the samples, and tune if asked to.

        `groups` and `time` say which rows are related. Each is a column's name, or has a value for each row.
        """
        settings, frame, tune = (
            Settings(**self._given_settings()),
            samples_of(X),
            given_flag(self.tune, "tune"),
        )
        wanted = column_kinds(frame, given_kinds(frame, self.nominal, self.kinds, groups), tune=tune)
        features = Features.learn(frame, wanted)
        rows, (target, attributes) = features.read(frame), self._target(y, frame.count)
        layout, chosen = features.layout, given_weights(self.weights, features)
        weights = layout.weights([chosen.get(at, wanted[at].weight) for at in features.sources])
        fitted = Fitted(
            features,
            new_model(features, rows, target, settings, weights, NO_SCORES),
            rows.stored if layout.derived else None,
            {
                frame.name(at): as_texts(frame.column(at))
                for at, each in enumerate(wanted)
                if each.kind == EXTRA
            },
            related=given_relations(frame, groups, time),
            usable=np.array([chosen.get(at, 1) > 0 for at in features.sources])[layout.places],
        )
        if tune:
            fitted.tune(rows, target)
        return self._hold(fitted, attributes)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From a dataset's Parquet export. It answers as the dataset did."""
        from classifier.estimators.loading import load_export  # It loads pyarrow.

        fitted = load_export(path)
        if fitted.model.predicts_number != cls._predicts_number:
            what, other = ("label", "Classifier") if cls._predicts_number else ("number", "Regressor")
            raise BadInput(f"This dataset predicts a {what}: use KNN{other}.load.")
        settings = asdict(fitted.model.settings)
        estimator = cls(**{name: settings[name] for name in cls._parameters() if name in settings})
        return estimator._hold(fitted, estimator._loaded(fitted.model))

    def _hold(self, fitted: Fitted, attributes: dict[str, Any]) -> Self:
        features, model = fitted.features, fitted.model
        headings = features.headings or list(range(features.width))
        measured, names = [headings[at] for at in features.sources], {KINDS[name]: name for name in KINDS}
        self._fitted = fitted
        self._fitted_with = self._given_settings(), given_weights(self.weights, features)
        self.n_features_in_, self.settings_ = features.width, model.settings
        self.kinds_ = dict.fromkeys(headings, EXTRA) | {
            heading: names[type(kind)] for heading, kind in zip(measured, model.layout.kinds, strict=True)
        }
        self.weights_ = dict(zip(measured, model.layout.split_weights(model.weights)[0], strict=True))
        self.split_ = fitted.split
        vars(self).pop("feature_names_in_", None)
        if all(isinstance(heading, str) for heading in headings):
            self.feature_names_in_ = np.array(headings, object)
        vars(self).update(attributes)
        return self

    def kneighbors(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        where: Where = None,
        same: Same = None,
    ) -> Any:
        """Distances and rows [item, neighbour], by distance and then row. With no X, each sample's others."""
        model, settings = self._model(), self._settings()
        most = len(model.samples) - (X is None)
        wanted = min(settings.k, most) if n_neighbors is None else n_neighbors
        count = check_count("n_neighbors", wanted, min(1, most), most)
        if X is None:
            filtered = self._filter(model, where, same)
            own = model.samples.ids()
            items = model.samples.take(own)[0]
            answers = model.classify(items, settings, show=count, leave_out=own, where=filtered)
            if answers.labels.min(initial=0) < 0:
                raise BadInput(f"Row {answers.labels.argmin()} of X has nothing to be compared by or with.")
        else:
            answers = self._verdicts(X, where, same, show=count).answers
        rows, distances = answers.nearest()
        if (short := (rows < 0).any(axis=1)).any():
            row = short.argmax()
            raise BadInput(
                f"Only {(rows[row] >= 0).sum()} samples qualify for row {row} of X: lower n_neighbors."
            )
        return (distances, rows) if return_distance else rows

    def explain(
        self, X: Any, show: int | None = None, *, where: Where = None, same: Same = None
    ) -> list[AnyAnswer]:
        """Each item's answer as the API gives it with `explain`. A neighbour's `id` is its row."""
        show = None if show is None else check_count("show", show, 0, MAX_SHOWN)
        verdicts = self._verdicts(X, where, same, show=show, calibrated=True)
        found = [verdicts.answers.neighbours(item)["id"] for item in range(len(verdicts.answers))]
        records = self._held().records(np.unique(np.concatenate([np.empty(0, np.int64), *found])))
        return [answer for answer in verdicts.describe(records, listing=True, explain=True) if answer]

    def _held(self) -> Fitted:
        if not hasattr(self, "_fitted"):
            # Those who have scikit-learn loaded catch its own exception.
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFitted)
            raise error(f"This {type(self).__name__} has no samples yet: call fit(X, y) first.")
        return self._fitted

    def _given_settings(self) -> dict[str, Any]:
        return {name: plain(getattr(self, name)) for name in _SETTINGS if hasattr(self, name)}

    def _settings(self) -> Settings:
        """Those that were changed since fitting count at once, as the settings of one call do on the site."""
        settings, then, now = self._held().model.settings, self._fitted_with[0], self._given_settings()
        return settings if now == then else replace(settings, **{k: now[k] for k in now if now[k] != then[k]})

    def _model(self) -> Model:
        """Under the weights that were changed since fitting, if any."""
        fitted, then = self._held(), self._fitted_with[1]
        model, now = fitted.model, given_weights(self.weights, fitted.features)
        if now == then:
            return model
        if model.scores:
            raise BadInput("The scores were fitted under other weights: call fit again.", field="weights")
        layout, sources = model.layout, fitted.features.sources
        changed = np.array([now.get(at) != then.get(at) for at in sources])[layout.places]
        weights = np.where(changed, layout.weights([now.get(at, 1) for at in sources]), model.weights)
        return replace(model, weights=weights, calibrated=Calibrated())

    def _filter(self, model: Model, where: Where, same: Same) -> Filter:
        if where is None and same is None:
            return NO_FILTER
        return parse_filter(model, plain(where), [same] if isinstance(same, str) else plain(same))

    def _verdicts(
        self, X: Any, where: Where, same: Same, *, show: int | None = 0, calibrated: bool = False
    ) -> Verdicts:
        if calibrated:
            self._held().evaluate()
            self.split_ = self._held().split
        model, settings = self._model(), self._settings()
        filtered = self._filter(model, where, same)
        rows = self._held().features.read(frame_of(X), partial(_needed_columns, model, filtered))
        verdicts = Verdicts(
            model, rows.values, rows.texts, settings=settings, show=show, where=filtered, text_of=rows.text_of
        )
        if verdicts.answers.labels.min(initial=0) < 0:
            row = int(verdicts.answers.labels.argmin())
            if not ((model.all_weights > 0) & ~np.isnan(verdicts.items[row])).any():
                raise BadInput(f"Row {row} of X gives no value for any feature of positive weight.")
            raise BadInput(f"Row {row} of X: {verdicts.problem(row)}")
        return verdicts


def _needed_columns(model: Model, filtered: Filter) -> list[int]:
    return [*np.flatnonzero(model.weights), *filtered.same]
