"""What an evaluation's figures do and do not say, in users' words."""

from collections.abc import Iterator

from classifier.knn.quality.labelled import MIN_SAMPLES
from classifier.knn.quality.relatedness import COPIES, ORDER, RUNS
from classifier.knn.reading.amounts import amount
from classifier.knn.reading.results import Note
from classifier.related_columns import EXTRA, FEATURE, STEM
from classifier.services.quality.evaluation_findings import Findings
from classifier.services.quality.results import EvaluationReport
from classifier.services.quality.split_choice import KEY, NAME
from classifier.values import counted, listed, quote

FEW_SAMPLES = "few_samples"


def too_few(numeric: bool) -> Note:
    subject, needed = ("The error", "two different values") if numeric else ("Accuracy", "two labels")
    return Note(
        FEW_SAMPLES, f"{subject} cannot be judged yet: that takes {MIN_SAMPLES} samples and {needed}."
    )


def figure_text(figure: float | None, numeric: bool) -> str:
    """An accuracy, or an error in the label's own units."""
    return amount(figure or 0) if numeric else f"{figure:.1%}"


def caveats(findings: Findings, names: dict[int, str]) -> Iterator[Note]:
    """Reasons to doubt the figures themselves. `names` are the features', by id."""
    numeric = findings.numeric
    if not findings.figures.judged:
        yield too_few(numeric)
        return
    if duplicates := findings.duplicates:
        without = duplicates.accuracy_without
        rest = "" if without is None else f" On the rest it is {figure_text(without, numeric)}."
        yield Note(
            "duplicates",
            f"Duplicates flatter this figure: {duplicates.share:.0%} of the samples have an exact copy, "
            f"which votes for them.{rest}",
        )
    if give_aways := [quote(names[pk]) for pk in findings.give_aways if pk in names]:
        yield Note(
            "give_away",
            f"The label can be told from {listed(give_aways)} almost unaided. If that is an id, "
            "or is known only once the label is, this figure is flattered: set its weight to 0 and tune.",
        )
    if findings.tuned_elsewhere:
        yield Note(
            "tuned_elsewhere",
            "These weights were tuned on the dataset that this one was copied from, which "
            "flatters the figure a little. Tune this copy for an honest one.",
        )
    if unanswered := findings.figures.unanswered:
        yield Note(
            "unanswered",
            f"{'Left out' if numeric else 'Counted as wrong'}: {counted(unanswered, 'sample')} with no value "
            "for any feature that counts.",
        )
    if findings.split_refused:
        yield Note(
            "split_unusable",
            "The chosen group or time column was passed over: it takes three groups, or dates or numbers "
            "that put most samples in order.",
        )
    if findings.tuned_on_other_split:
        yield Note(
            "tuned_on_other_split",
            "These settings were tuned before the rows were known to be related in this way. Tune again.",
        )


def warnings(report: EvaluationReport) -> Iterator[Note]:
    """Where the answers fall short. A balanced vote is held to balanced accuracy."""
    if not report.judged or report.baseline is None:
        return
    if report.mean_absolute_error is not None:
        if report.mean_absolute_error >= (report.baseline.mean_absolute_error or 0):
            yield Note("no_better", "That is no better than always guessing the median.")
        return
    if report.settings.balanced:
        if (report.balanced_accuracy or 0) <= 1 / sum(each.samples > 0 for each in report.per_label):
            yield Note("no_better", "That balanced accuracy is no better than guessing.")
        return
    if (report.accuracy or 0) <= (report.baseline.accuracy or 0):
        yield Note("no_better", f"That is no better than always guessing {quote(report.baseline.label)}.")
    if missed := [quote(text) for text in report.missed_labels]:
        yield Note(
            "missed_labels",
            f"Most samples of {listed(missed, most=4)} are missed. Tuning for balanced accuracy finds more "
            "of them, at some cost to the common labels.",
        )


def column_name(source: str, names: dict[int, str]) -> str | None:
    """None if no column relates the rows."""
    source = source.removeprefix(STEM)
    if source.startswith(FEATURE):
        return names.get(int(source.removeprefix(FEATURE)))
    return source.removeprefix(EXTRA) if source.startswith(EXTRA) or source in (NAME, KEY) else None


def split_message(findings: Findings, names: dict[int, str]) -> str | None:
    """Which items the headline is for, and what the others can expect. None if it is for any."""
    return " ".join(filter(None, [_about_relation(findings, names), _about_dates(findings, names)])) or None


def _about_relation(findings: Findings, names: dict[int, str]) -> str | None:
    figures, relation, numeric = findings.figures, findings.relation, findings.numeric
    rows_figure = figures.rows_error if numeric else figures.rows_accuracy
    if relation is None or rows_figure is None:
        return None
    measure, others = "error" if numeric else "accuracy", figure_text(rows_figure, numeric)
    group, time = (_in_words(source, names) for source in (relation.group, relation.time))
    if figures.split == "time":
        order = (
            "Rows follow on from one another" if relation.time == ORDER else f"Rows follow in time by {time}"
        )
        return (
            f"{order}, so this is the {measure} for later rows: each of the later half was judged only by "
            f"samples well before it{f' that differ in {group}' if relation.group else ''}, and the margin "
            f"counts {figures.unit_count:,} stretches of time, not rows. Rows from within the stored "
            f"period would get about {others}."
        )
    groups = {RUNS: "Successive rows are near copies", COPIES: "Rows come in sets of near copies"}
    return (
        f"{groups.get(relation.group, f'Several rows share {group}')}, so this is the {measure} for new "
        f"subjects: each sample was judged only by other groups, and the margin counts "
        f"{counted(figures.unit_count or 0, 'group')}, not rows. More rows of the stored subjects would get "
        f"about {others}."
    )


def _about_dates(findings: Findings, names: dict[int, str]) -> str | None:
    if findings.later_by is None:
        return None
    figures, date = findings.figures, _in_words(f"{FEATURE}{findings.later_by}", names)
    later = figure_text(figures.later_error if findings.numeric else figures.later_accuracy, findings.numeric)
    return (
        f"The {'error' if findings.numeric else 'accuracy'} is for items whose {date} is within the stored "
        f"period. {'New subjects' if figures.split == 'groups' else 'Items'} dated after it can expect about "
        f"{later}: that is what the later half got from samples well before them."
    )


def _in_words(source: str, names: dict[int, str]) -> str:
    name = column_name(source, names)
    words = {None: "a feature since removed", NAME: "the sample's name", KEY: "the sample's key"}
    return ("the start of " if source.startswith(STEM) else "") + (words.get(name) or quote(name))
