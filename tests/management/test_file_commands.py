import io
import json

import openpyxl
import pytest
from django.core.management import CommandError, call_command

from classifier.models import Dataset, Sample


def run(*arguments):
    printed = io.StringIO()
    call_command(*map(str, arguments), stdout=printed, stderr=io.StringIO())
    return printed.getvalue()


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "my table.csv").write_text(content)
        return tmp_path / "my table.csv"

    return write


def test_import_table_starts_a_dataset_and_adds_to_it(file, owner):
    table = file("5\tNA\ta\n3\t2\tb\n")
    result = json.loads(run("import_table", table, "--label", 3, "--no-tune", "--owner", "owner", "--json"))
    assert (result["dataset"], result["imported"], Dataset.objects.get().owner) == ("my-table", 2, owner)
    assert "Would import 2 samples" in run("import_table", table, "--dataset", "my-table", "--dry-run")
    assert run("import_table", table, "--dataset", "my-table").endswith("0 skipped: my-table\n")
    assert Sample.objects.count() == 4
    assert table.exists()


def test_import_table_says_how_accurate_the_tuned_dataset_is(file, db):
    rows = [f"{n % 2 * 100 + n * n % 37},{n * n % 7},{'ab'[n % 2]}\n" for n in range(40)]
    assert "Accuracy: 100.0%" in run("import_table", file("x,y,kind\n" + "".join(rows)), "--label", "kind")


def test_import_table_fails_with_the_cause(file, db):
    with pytest.raises(CommandError, match="Line 3, column “x”: “1e999”"):
        run("import_table", file("x,kind\n1,a\n1e999,b\n2,a\n"), "--label", "kind")
    with pytest.raises(CommandError, match="No such file"):
        run("import_table", "absent.csv", "--label", "kind")
    assert not Dataset.every.exists()


def test_the_movie(movies):
    lines = run("classify", "movies", "fights=18", "kisses=90").splitlines()
    assert lines[0] == "Romance"
    assert [line.split()[0] for line in lines[3:]] == ["18.868", "19.235", "20.518"]
    assert json.loads(run("classify", "movies", "kisses=90", "--k", 1, "--json"))["voter_count"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fights=many"], "“many” is not a number"),
        (["fights=NaN"], "“NaN” is not a number"),
        (["fights=1e999"], "not a finite number"),
        (["fights=1\0"], "not a number"),
        (["hugs=1"], "hugs"),
        (["fights=1", "--k", 0], "k must be"),
        (["fights=1", "fights=2"], "given twice"),
        (["fights=1", "kisses"], "not name=value"),
        (["fights=1", "-o", "out.csv"], "goes with a file only"),
    ],
)
def test_a_bad_item_fails_with_the_cause(movies, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        run("classify", "movies", *arguments)


def test_a_file_is_printed_or_written(movies, file, tmp_path):
    items = file("fights,kisses\n18,90\n")
    assert run("classify", "movies", items).splitlines()[1].startswith("18,90,Romance,0,1,")
    assert (
        json.loads(run("classify", "movies", items, "--json"))["results"][0]["predicted label"] == "Romance"
    )
    run("classify", "movies", items, "-o", tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["C2"].value == "Romance"
    with pytest.raises(CommandError, match="would overwrite"):
        run("classify", "movies", items, "-o", items)


def test_a_failed_row_fails_the_command_after_the_file_is_written(movies, file, tmp_path):
    with pytest.raises(CommandError, match=r"1 row failed\. Line 3"):
        run("classify", "movies", file("fights,kisses\n18,90\nx,1\n"), "-o", tmp_path / "out.csv")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 3


def test_import_table_prints_each_role_and_what_a_later_file_does(file, db):
    table = "id,x,colour,kind\n7,1.5,red,a\n3,2.5,blue,b\n9,0.5,red,b\n"
    lines = run("import_table", file(table), "--label", "kind", "--no-tune").splitlines()
    roles = [["extra", "id"], ["numeric", "x"], ["nominal", "colour"], ["label", "kind"]]
    assert [line.split()[:2] for line in lines[1:5]] == roles
    later = ["import_table", file(table.replace("1.5", "3.5")), "--dataset", "my-table"]
    assert "In 3 rows, “id” is that of a stored sample" in run(*later, "--dry-run")
    assert "Imported 0 samples, 1 changed, 2 unchanged" in run(*later, "--key", "id")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_escape_codes_are_spelled_out_for_a_terminal_and_kept_in_a_pipe(file, db):
    code = "\x1b[2J\x9b\x07"
    table = file(f"name,x{code},kind\nn{code},1.5,a{code}\nm{code},2.5,b{code}\n")
    call_command("import_table", table, "--label", "kind", "--no-tune", stdout=(shown := Terminal()))
    call_command("classify", "my-table", f"x{code}=1", stdout=shown)
    call_command("classify", "my-table", f"x{code}=1", "--json", stdout=shown)
    call_command("classify", "my-table", str(table), stdout=shown, stderr=io.StringIO())
    assert shown.getvalue().replace("\n", "").isprintable()
    assert r"a\x1b[2J\x9b\x07" in shown.getvalue()
    assert f"n{code},1.5,a{code}" in run("classify", "my-table", table)


def test_one_items_number_is_printed_with_its_comparables(make_dataset):
    rows = [(50, "flat", 100_000), (60, "flat", 120_000), (55, "house", 300_000)]
    flats = make_dataset({"area": "numeric", "type": "nominal"}, rows, label_kind="number")
    lines = run("classify", flats.slug, "area=55", "--where", "type=flat").splitlines()
    assert lines[:3] == ["110,000", "2 samples qualified.", "Nearest samples:"]
    assert "100,000, adjusted 100,000" in lines[3]
