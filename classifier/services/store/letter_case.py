"""Choosing whether case tells labels, or a feature's values, apart.

Keeping case changes no sample. Ignoring it merges the spellings that then clash into the commonest.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from classifier.errors import TooLarge
from classifier.kinds.vocabulary import comparable
from classifier.models import Feature, Sample
from classifier.services.database import chunks
from classifier.services.store.browsing import samples_of
from classifier.services.store.changes import Edit
from classifier.services.store.packing import cell_number, with_cells
from classifier.services.store.spellings import samples_having
from classifier.services.store.staged_batches import check_none_staged
from classifier.services.store.versions import Version, replace_samples
from classifier.services.store.vocabulary import stored_vocabularies
from classifier.values import listed, quote

_ACTION = "Changing whether case matters"


def set_label_case(edit: Edit, *, keep: bool) -> list[str]:
    """Returns what changed."""
    if keep == edit.dataset.label_keep_case:
        return []
    labels = {label.pk: label for label in edit.schema.used_labels}
    check_none_staged(edit.dataset, _ACTION)
    edit.set(edit.dataset, label_keep_case=keep)
    if keep:
        return ["made case matter in the labels"]
    texts = {pk: label.text for pk, label in labels.items()}
    targets = _targets(_clashes(texts), {pk: label.sample_count for pk, label in labels.items()})
    _check_size(sum(labels[pk].sample_count for pk in targets))
    for source, target in targets.items():
        ids = list(samples_of(edit.dataset).filter(label_id=source).values_list("pk", flat=True))
        edit.set_samples("label_id", target, dict.fromkeys(ids, source))
        edit.count({target: len(ids)}, lost={source: len(ids)})
        edit.touch(None)
    return [f"ignored case in the labels{_merging(texts, targets)}"]


def set_feature_case(edit: Edit, feature: Feature, options: dict[str, object]) -> str:
    """`options` differ from the feature's in `keep_case`. Returns what changed."""
    texts = dict(enumerate(stored_vocabularies(edit.dataset)[feature.pk].texts))
    check_none_staged(edit.dataset, _ACTION)
    edit.set(feature, options=options)
    if feature.keep_case:
        return f"made case matter in {quote(feature)}"
    clashes = _clashes(texts)
    counts = Counter(
        int(cell_number(cell))
        for query in _having(edit, feature, [code for codes in clashes for code in codes])
        for cell in query.values_list("cell", flat=True)  # type: ignore[misc]
    )
    targets = _targets(clashes, counts)
    _check_size(sum(counts[code] for code in targets))
    _recode(edit, feature, targets)
    # A text left in place would still be found.
    for codes in chunks(list(targets)):
        for category in feature.categories.filter(code__in=codes):
            edit.set(category, text="")
    in_use = {code: target for code, target in targets.items() if counts[code]}
    return f"ignored case in {quote(feature)}{_merging(texts, in_use)}"


def _having(edit: Edit, feature: Feature, codes: Sequence[int]) -> list[QuerySet[Sample]]:
    return [samples_having(edit.dataset, feature, chunk) for chunk in chunks(codes)]


def _recode(edit: Edit, feature: Feature, targets: Mapping[int, int]) -> None:
    rows = [row for query in _having(edit, feature, list(targets)) for row in query]
    slots = np.array([feature.slot])
    codes = [targets[int(cell_number(row.cell))] for row in rows]  # type: ignore[attr-defined]
    pairs = zip(map(Version.of, rows), codes, strict=True)
    replace_samples(
        edit, [each._replace(packed=with_cells(each.packed, slots, code)) for each, code in pairs]
    )
    if rows:
        edit.touch(None)


def _clashes(texts: Mapping[int, str]) -> list[list[int]]:
    """The keys of texts that are one value once case is ignored."""
    groups = defaultdict(list)
    for key, text in sorted(texts.items()):
        if text:
            groups[comparable(text)].append(key)
    return [keys for keys in groups.values() if len(keys) > 1]


def _targets(clashes: list[list[int]], counts: Mapping[int, int]) -> dict[int, int]:
    """What each is merged into: the commonest of its group, or of those the first stored."""
    commonest = [(keys, max(keys, key=counts.__getitem__)) for keys in clashes]
    return {key: target for keys, target in commonest for key in keys if key != target}


def _merging(texts: Mapping[int, str], targets: Mapping[int, int]) -> str:
    pairs = [f"{quote(texts[source])} into {quote(texts[target])}" for source, target in targets.items()]
    return f", which merged {listed(pairs)}" if pairs else ""


def _check_size(count: int) -> None:
    if count > (limit := settings.LIMITS.bulk_samples):
        raise TooLarge(
            f"Ignoring case would change {count:,} samples, and one edit may change at most {limit:,}."
        )
