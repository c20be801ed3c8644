import csv
import os
import shutil
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from msgspec import UNSET, convert, to_builtins

from classifier.bulk.conditions import filter_values
from classifier.errors import BadInput
from classifier.knn.reading.amounts import amount
from classifier.knn.reading.results import Answer, AnyAnswer, Neighbour
from classifier.management.base import SiteCommand, progress_bar
from classifier.management.files import add_options, given_options, readable
from classifier.management.terminal import printable, printable_lines
from classifier.models import Dataset
from classifier.services.access import OPERATOR, get_dataset
from classifier.services.answering.answers import AnswerOptions, classify_item
from classifier.services.files.file_options import parse_options
from classifier.services.files.results import ClassifiedFile
from classifier.services.files.uploads import classify_options, download_path
from classifier.services.store.datasets import SETTING_NAMES
from classifier.tables.options import ClassifyOptions
from classifier.values import check_count, counted, quote

_FILTERS = ("where", "same")
_ITEM_OPTIONS = (*SETTING_NAMES, "show")
_FILE_OPTIONS = ClassifyOptions.__struct_fields__
# What each kind of input takes.
_OPTIONS = {
    "name=value pairs": (*_ITEM_OPTIONS, *_FILTERS),
    "a file": (*_FILE_OPTIONS, "output"),
    "a folder": (*_FILE_OPTIONS, "output", "scheduler", "workers"),
}
_BINARY = ("xlsx", "parquet")


class Command(SiteCommand):
    help = "Classify one item, given as name=value pairs, or every row of a file or a folder."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("dataset", help="The dataset's slug.")
        parser.add_argument("input", nargs="+", metavar="FILE | FOLDER | name=value")
        parser.add_argument(
            "-o",
            "--output",
            help="A .csv, .xlsx or .parquet file, or a folder, to write. By default, CSV is printed.",
        )
        add_options(parser, ClassifyOptions)
        item = parser.add_argument_group("settings for one item")
        for name in ("k", "show"):
            item.add_argument(f"--{name}", type=int)
        for name in ("metric", "scaling", "vote"):
            item.add_argument(f"--{name}")
        item.add_argument("--balanced", action="store_true", default=None)
        folder = parser.add_argument_group(
            "a folder, which is classified on Dask"
        ).add_mutually_exclusive_group()
        folder.add_argument("--scheduler", help="A cluster's address, such as tcp://10.0.0.5:8786.")
        folder.add_argument("--workers", type=int, help="Processes on this machine. By default, one a core.")

    def handle(self, **options: Any) -> None:
        dataset, first = get_dataset(user=OPERATOR, slug=options["dataset"]), options["input"][0]
        exists = os.path.exists(first)  # noqa: PTH110 (Path.exists raises on a very long pair)
        is_file = len(options["input"]) == 1 and ("=" not in first or exists)
        kind = (
            ("a folder" if exists and Path(first).is_dir() else "a file") if is_file else "name=value pairs"
        )
        for other, names in _OPTIONS.items():
            for name in given_options(options, [name for name in names if name not in _OPTIONS[kind]]):
                raise BadInput(f"--{name.replace('_', '-')} goes with {other} only.")
        if kind == "a folder":
            self._classify_folder(dataset, Path(first), options)
        elif is_file:
            self._classify_file(dataset, first, options)
        else:
            filters = filter_values(options["where"] or (), options["same"] or ())
            chosen = AnswerOptions.parse(given_options(options, _ITEM_OPTIONS) | filters)
            answer = classify_item(dataset=dataset, values=_values(dataset, options["input"]), options=chosen)
            self.report(answer, _answer_text(answer))

    def _classify_folder(self, dataset: Dataset, folder: Path, options: dict[str, Any]) -> None:
        from classifier.services.files.folder_answers import classify_folder  # Loads pyarrow, which is slow.

        if not options["output"]:
            raise BadInput("Name the folder to write with -o.")
        workers = (
            None if options["workers"] is None else check_count("--workers", options["workers"], 1, 1024)
        )
        with progress_bar("Classifying a folder") as advance:
            result = classify_folder(
                dataset=dataset,
                source=folder,
                target=Path(options["output"]),
                options=parse_options(
                    {"type": "parquet"} | given_options(options, _FILE_OPTIONS), ClassifyOptions
                ),
                scheduler=options["scheduler"],
                workers=workers,
                report=advance,
            )
        self.report(result, _summary_text(result))
        _fail_if_rows_did(result)

    def _classify_file(self, dataset: Dataset, file: str, options: dict[str, Any]) -> None:
        output = Path(options["output"]) if options["output"] else None
        given = given_options(options, _FILE_OPTIONS)
        if output and (suffix := output.suffix.lower()[1:]) in _BINARY:
            given.setdefault("type", suffix)
        if given.get("type") in _BINARY and not output:
            raise BadInput("Name the file to write with -o.")
        if output and output.exists() and Path(file).exists() and output.samefile(file):
            raise BadInput("The output would overwrite the file being classified. Choose another name.")
        with readable(file) as where:
            job = self.run_job(
                "classify_file", dataset=dataset, options=classify_options(given, name=file) | where
            )
        result = convert(job.result, ClassifiedFile)
        try:
            self._deliver(download_path(job), output, result)
        finally:
            shutil.rmtree(job.folder, ignore_errors=True)
        _fail_if_rows_did(result)

    def _deliver(self, written: Path, output: Path | None, result: ClassifiedFile) -> None:
        """The answers go to `output`, or else to standard output, as CSV or within the JSON."""
        result.download = str(output) if output else None
        if output:
            with written.open("rb") as source, output.open("wb") as target:
                shutil.copyfileobj(source, target)
            return self.report(result, _summary_text(result))
        with written.open(encoding="utf-8-sig", newline="") as file:
            if self.json:
                rows = csv.DictReader(file, delimiter=result.delimiter or ",")
                return self.report(to_builtins(result) | {"results": list(rows)}, "")
            while text := file.read(1 << 20):
                # A pipe or a file gets the cells as they are.
                shown = printable(text.replace("\r\n", "\n"), keep="\t\n") if self.stdout.isatty() else text
                self.stdout.write(shown, ending="")
        return self.stderr.write(_summary_text(result), style_func=str)


def _fail_if_rows_did(result: ClassifiedFile) -> None:
    if result.failed:
        raise CommandError(f"{counted(result.failed, 'row')} failed. {' '.join(result.errors[:3])}")


def _values(dataset: Dataset, pairs: list[str]) -> dict[str, str]:
    """A feature's name may itself hold `=`, so the longest name that fits is taken."""
    names = sorted((name for name in dataset.features.values_list("name", flat=True) if "=" in name), key=len)
    values: dict[str, str] = {}
    for pair in pairs:
        if "=" not in pair:
            raise BadInput(f"{quote(pair)} is not name=value. Give one file, or pairs only.")
        name = next((name for name in reversed(names) if pair.startswith(f"{name}=")), pair.split("=")[0])
        if name in values:
            raise BadInput(f"{quote(name)} is given twice.")
        values[name] = pair[len(name) + 1 :]
    return values


def _answer_text(answer: AnyAnswer) -> str:
    if isinstance(answer, Answer):
        votes = ", ".join(f"{vote.label} {vote.share:.0%}" for vote in answer.votes)
        lines = [answer.label, f"Vote: {votes}" + (" (a tie)" if answer.tie else "")]
    else:
        lines = [amount(answer.value)]
        lines += [f"Interval: {' to '.join(map(amount, answer.interval))}"] if answer.interval else []
    lines += [f"{counted(answer.qualified, 'sample')} qualified."] if answer.qualified else []
    neighbours = [
        f"{each.distance:12.3f}  {_label_text(each)}  {each.title}" for each in answer.neighbours or ()
    ]
    lines += ["Nearest samples:", *neighbours] if neighbours else []
    return printable_lines(lines + [note.message for note in answer.notes])


def _label_text(neighbour: Neighbour) -> str:
    if isinstance(neighbour.label, str):
        return neighbour.label
    return f"{amount(neighbour.label)}, adjusted {amount(neighbour.adjusted or 0)}"


def _summary_text(result: ClassifiedFile) -> str:
    done = f"Classified {result.rows - result.failed:,} of {counted(result.rows, 'row')}"
    lines = [*result.messages, f"{done} at revision {result.revision}."]
    if result.mean_absolute_error is not UNSET:
        lines.append(
            f"Mean absolute error: {amount(result.mean_absolute_error)}, over {result.scored:,} labelled."
        )
    elif result.scored:
        lines.append(f"Accuracy: {result.accuracy:.1%} ({result.right:,} of {result.scored:,}).")
    return printable_lines(lines)
