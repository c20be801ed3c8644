import csv
import io
import json
import subprocess
import sys
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.errors import BadInput, TooLarge
from classifier.limits import Limits
from classifier.tables.formats import delimited
from tests.tables.reading import cells_of, read, table_of

ROWS = [
    [1200.5, 3, "red", "apple"],
    [13.25, 14, "green", "pear"],
    [4300.75, 9, "red", "pear"],
    [15.5, 2, "green", "apple"],
]
BODY = "1200.5,3,red,apple\n13.25,14,green,pear\n4300.75,9,red,pear\n15.5,2,green,apple\n"
HEADER = "weight,seeds,colour,fruit\n"
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "".join("".join(f"{cell:>12}" for cell in line.split(",")) + "\n" for line in CLEAN.split()),
    "doubled tabs": CLEAN.replace(",", "\t").replace("\tred", "\t\tred"),
    "markdown": "| "
    + (HEADER + "---,---,---,---\n" + BODY).replace(",", " | ").replace("\n", " |\n| ").removesuffix("| "),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": EUROPEAN.replace(";", "  "),
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("4300", "4.300"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"').replace("4300.75", '"4,300.75"'),
    "stray spaces": CLEAN.replace(",", " , "),
    "space before quotes": CLEAN.replace(",red", ', "red"'),
    "single quotes": CLEAN.replace("red", "'red'").replace("green", "'green'"),
    "title": "Fruit, 2024\n\n" + CLEAN,
    "padded title": "Fruit survey,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,4\n\n" + CLEAN,
    "comments": "# fruit\n# by weight, in grams\n" + CLEAN,
    "group names": "size,,look,\n" + CLEAN,
    "units": HEADER + "g,count,,\n" + BODY,
    "points possible": "name,"
    + HEADER
    + " Points Possible,10,20,,(read only)\n"
    + "".join(f"{who},{line}\n" for who, line in zip(("Al", "Bo", "Cy", "Di"), BODY.split(), strict=True)),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CLEAN.split()),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header ends in a comma": HEADER.replace("\n", ",\n") + BODY,
    "rows end in a comma": HEADER + BODY.replace("\n", ",\n"),
    "survey questions": HEADER
    + "How heavy?,How many?,Which colour?,What is it?\n"
    + '"{""ImportId"":""Q""}",' * 3
    + "{}\n"
    + BODY,
    "rows end at their last value": CLEAN.replace("fruit", "fruit,notes").replace(
        "9,red,pear", "9,red,pear,bruised"
    ),
    "no row reaches the last column": CLEAN.replace("fruit", "fruit,notes"),
    "repeated header": CLEAN.replace("4300", HEADER + "4300"),
    "totals": CLEAN + "5530,28,,Total\n",
    "footnote": CLEAN + "\nSource: the market\n",
    "letter case": CLEAN.replace("9,red,pear", "9,RED,Pear"),
    "no header": BODY,
    "title and no header": "Fruit survey\n" + BODY,
    "row names": HEADER + "".join(f"r{at},{line}\n" for at, line in enumerate(BODY.split())),
}


@pytest.mark.parametrize("head_rows", [3, 100])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_samples(form, head_rows):
    with patch.object(delimited, "HEAD_ROWS", head_rows if form != "export details" else 100):
        label = {"label": "fruit"} if "last value" in form else {}
        found = read(SAVED_AS[form], extra=["1"] if form == "row names" else [], **label)
    assert found.rows == ROWS
    assert ("weight" in found.roles) == ("no header" not in form)


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "Crème brûlée"),
        ("cp1251", "Красное яблоко"),
        ("gbk", "青绿色的西瓜"),
        ("cp874", "แอปเปิ้ลสีแดง"),
        ("shift_jis", "りんごです"),
    ],
)
def test_legacy_encodings(encoding, word):
    assert read(CLEAN.replace("apple", word).encode(encoding)).rows[0][-1] == word


def test_the_users_encoding_stands():
    assert read(CLEAN.replace("apple", "é").encode("mac-roman"), encoding="macintosh").rows[0][-1] == "é"


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("colour,size,kind\nred,big,a\nred,small,b\nblue,big,a\nblue,small,b\n", True),
        ("red,big,a\nred,small,b\nblue,big,a\nblue,small,b\n", False),
        ("0,1,2,kind\n5.5,3,2,a\n4.5,1,7,a\n2.5,9,1,b\n7.5,2,2,b\n", True),
        ("2021,2022,2023,kind\n5,3,2,a\n4,1,7,a\n2,9,1,b\n7,2,2,b\n", True),
        ("0,1,2,3\n5.5,3,2,1\n4.5,1,7,0\n2.5,9,1,1\n", True),
        ("1,2,rare\n4,1,a\n2,9,a\n7,2,b\n3,3,b\n", False),
        ("5,3,rare\n4,1,a\n2,9,a\n7,2,b\n3,3,b\n", False),
        ("NA,?,a\n4,1,a\n2,9,b\n", False),
        (",,a\n4,1,a\n2,9,b\n", False),
        ("5,oops,a\n4,1,a\n2,9,b\n", False),
        ("x,kind\n1,a\n", True),
    ],
)
def test_whether_the_first_row_is_a_header(content, header):
    table = table_of(content)
    assert (table.has_header, len(table)) == (header, content.count("\n") - header)


def test_the_user_settles_the_header_and_the_first_line():
    assert len(table_of(CLEAN, header=False)) == 5
    assert [column.name for column in table_of("7,3\n1,2\n", header=True).columns] == ["7", "3"]
    assert read("a,b,c,d\ne,f,g,h\n" + CLEAN, first_line=3).rows == ROWS


def test_aligned_text_may_have_spaces_in_its_cells():
    content = "movie title      fights  genre\nKevin Longblade  101     Action film\n"
    content += "Amped            98      Drama\n"
    assert cells_of(table_of(content)) == [
        ["Kevin Longblade", "101", "Action film"],
        ["Amped", "98", "Drama"],
    ]


def test_a_sample_labelled_total_is_kept():
    assert read(CLEAN + "17,5,red,Total\n").rows[-1] == [17, 5, "red", "Total"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",May,,June,,\nid,quiz,exam,quiz,exam,grade", "id,May quiz,May exam,June quiz,June exam,grade"),
        ("id,May,,June,,grade\n,quiz,exam,quiz,exam,", "id,May quiz,May exam,June quiz,June exam,grade"),
        ("id,May,,,,grade\n,a,b,c,d,", "id,a,b,c,d,grade"),
        ("id,age,pay,Rate,,grade\n,Open,Open,food,staff,Response", "id,age,pay,food,staff,grade"),
        (
            ",May,May,June,June,grade\n,low,high,low,high,first",
            "column 1,May low,May high,June low,June high,grade",
        ),
    ],
)
def test_a_header_of_two_rows_gives_each_column_one_name(header, names):
    content = header + "\n" + "".join(f"{n},1.5,{n},3.5,4,{'ab'[n % 2]}\n" for n in range(8))
    for known in ((), ["grade"], names.split(",")):
        table = table_of(content, known=known)
        assert (",".join(column.name for column in table.columns), len(table)) == (names, 8)


def test_the_comment_mark_that_numpy_puts_before_a_header_is_no_column():
    assert list(read("# x y kind\n1.5 2 0\n3.5 7 1\n2.5 1 1\n").roles) == ["x", "y", "kind"]


def test_details_above_a_header_do_not_name_its_columns():
    table = table_of("Site,North,,\nx,y,kind,\n1.5,2,a,\n3.5,7,b,\n2.5,1,b,\n")
    assert [column.name for column in table.columns] == ["x", "y", "kind"]


def test_numbers_split_by_their_decimal_commas_are_refused():
    with pytest.raises(BadInput, match="commas in numbers"):
        read(CLEAN.replace(".", ",").replace("15,5", "13,5"), label="fruit")


def test_short_rows_are_bad_where_others_spell_out_their_empty_cells():
    with pytest.raises(BadInput, match="Line 2: it has 2 cells"):
        read("kind,x,y\na,1\nb,2\na,3,\nb,4,5\n", label="kind")


def test_a_wrapped_heading_is_one_line():
    assert list(read('"body\nmass",kind\n1,a\n').roles) == ["body mass", "kind"]


@pytest.mark.parametrize("row", ["heavy,few,blue,plum\n", "abc,def,,plum\n", "g,few,red,apple\n"])
def test_a_first_sample_of_bad_cells_is_not_taken_for_units(row):
    with pytest.raises(BadInput, match="Line 2"):
        read(HEADER + row + BODY)


def test_a_short_header_is_pointed_out():
    assert "no name for “column 3”" in read("x,y\n1.5,2,a\n3.5,4,b\n7.5,1,b\n").said


def test_no_column_is_chosen_by_name_under_a_header_that_may_be_shifted():
    with pytest.raises(BadInput, match=r"one name short.*such as #3"):
        read("x,kind\n1.5,2,a\n3.5,4,b\n7.5,1,b\n", label="kind")


def test_a_long_heading_is_shortened_and_found_by_its_full_text():
    question = "Why " * 60 + "not?"
    table = table_of(f"x,{question}\n1,a\n2,b\n", known=[question])
    column = table.find(question, option="label")
    assert (len(column.name), column.name[-8:], column.written_heading) == (191, "Why not?", question)


def test_separators_inside_quotes_do_not_count():
    assert read('"a\nb",x,kind\n"c\nd",1,";"\n').rows == [["c\nd", 1, ";"]]


def test_repeated_names_are_numbered():
    assert list(read("size,size,kind\n1,2,a\n").roles) == ["size", "size (2)", "kind"]


def test_names_that_differ_only_in_case_are_kept_and_told_apart():
    found = read("size,Size,kind\n1,2,a\n", extra=["Size"], label="KIND")
    assert found.roles == {"size": "numeric", "Size": "extra", "kind": "label"}


@pytest.mark.parametrize("before", [2, 300])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,2,apple\n", "it has 3 cells where the table has 4"),
        ("1,5,2,red,apple\n", "it has 5 cells where the table has 4"),
        ("1,2,red,apple,,x\n", "it has 6 cells where the table has 4"),
        ('1,2,red,"apple\n', "opens a quotation mark that is never closed"),
        ("1,1e999,red,apple\n", "column “seeds”: “1e999” is not a finite number"),
        ("1,2,r\0d,apple\n", "holds a NUL"),
        (f"1,2,red,{'a' * 201}\n", "longer than 200 characters"),
    ],
)
@pytest.mark.parametrize("after", ["", BODY])
def test_a_bad_row_is_named_by_its_line(before, line, cause, after):
    with pytest.raises(BadInput, match=f"Line {4 * before + 3}\\b.*{cause}"):
        read(HEADER + BODY * before + "\n" + line + after)


def test_lines_are_counted_through_cells_that_span_several():
    content = HEADER + BODY * 50 + '1,2,"dark\nred",apple\n1,x,red,apple\n'
    found = read(content, skip_bad_rows=True)
    assert (len(found.rows), found.samples.skipped) == (201, 1)
    assert "Line 204, column “seeds”: “x”" in found.said


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "empty"),
        (" \n,,\n", {}, "empty|no rows"),
        (HEADER, {}, "no rows"),
        ('[{"a": 1}]', {}, "not a table"),
        ("<html><table>", {}, "not a table"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", {}, "not a table|cannot be read"),
        (b"PK\x03\x04 cut short", {}, "damaged"),
        (CLEAN, {"encoding": "martian"}, "cannot be read as “martian”"),
        (b"x,kind\n1,\xe9\n", {"encoding": "utf-8"}, "cannot be read as “utf-8”"),
        (CLEAN, {"delimiter": "::"}, "not one character"),
        (CLEAN, {"decimal": "dash"}, "point or comma"),
        (CLEAN, {"label": "genre"}, "no column “genre”. Its columns are “weight”"),
        (CLEAN, {"numeric": ["fruit"]}, "cannot be both"),
    ],
)
def test_refusals_name_the_cause(content, options, cause):
    with pytest.raises(BadInput, match=cause):
        read(content, **options)


@pytest.mark.parametrize(
    ("content", "limits"),
    [
        (CLEAN, Limits(upload_bytes=50)),
        (",".join("1" * 300), Limits(features=10)),
        (HEADER + BODY * 100, Limits(samples=10)),
        (HEADER + BODY * 100, Limits(cells=100)),
    ],
)
def test_a_file_past_a_limit_is_refused(content, limits):
    with pytest.raises(TooLarge):
        table_of(content, limits=limits)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_preview_reads_only_the_start(encoding):
    table = table_of((HEADER + '1,2,"dark\nröd",äpple\n' * 60_000).encode(encoding), preview=True)
    assert table.partial
    assert 1000 < len(table) < 60_000
    assert not table.broken


ARFF = """% A comment
@RELATION fruit
@attribute 'the weight' REAL
@attribute seeds integer
@attribute grade{1,2}
@attribute picked date "yyyy-MM-dd"
@attribute\tfruit\t{apple, 'big pear'}
@data
1.234,2.5,1,2024-01-31,apple
% Another
?,4,2,2024-02-01,'big pear'
{1 7, 3 2024-02-02}
"""


def test_arff_declares_its_kinds():
    found = read(ARFF)
    assert found.rows == [
        [1.234, 2.5, "1", "2024-01-31", "apple"],
        [None, 4, "2", "2024-02-01", "big pear"],
        [0, 7, "1", "2024-02-02", "apple"],
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("1,x,1,d,apple", "“x” is not"), ("1,2,1,apple", "4 values"), ("1,2,3,d,apple", "does not declare")],
)
def test_a_bad_arff_row_is_named(row, cause):
    with pytest.raises(BadInput, match=f"Line 13.*{cause}"):
        read(ARFF + row)


@pytest.mark.parametrize(
    "row",
    [
        "1.5,3,2,d,'big pear' % it's 100% ripe",
        "1.5\t3\t2\td\t'big pear'",
        "1.5 3, 2  d,\t'big pear'",
        "1.5,3,2,d,'big pear',{2.5}",
        "{0 1.5, 1 3, 2 2, 4 'big pear'}, {5} % heavy",
    ],
)
def test_arff_rows_as_weka_allows_them(row):
    found = read(ARFF.replace("{1,2}", "{1,2} % {3} is gone").replace("@data", "@data % rows") + row)
    assert found.rows[-1] == [1.5, 3, "2", "big pear"]
    assert ("weights were left out" in found.said) == ("5}" in row)


def test_a_per_cent_sign_in_quotation_marks_starts_no_arff_comment():
    content = "@relation\tr\n@attribute 'fat %' real\n@attribute kind {'5% off',b}\n@data\n1,'5% off'\n"
    assert read(content, label="kind", numeric=["fat %"]).rows == [[1, "5% off"]]


def test_csv_spectrum(corpus):
    files = sorted((corpus / "tables/csv-spectrum/csvs").iterdir())
    assert len(files) == 11
    for file in files:
        table = table_of(file.read_bytes())
        rows = [dict(zip([each.name for each in table.columns], row, strict=True)) for row in cells_of(table)]
        assert rows == json.loads((file.parents[1] / "json" / f"{file.stem}.json").read_bytes()), file.name


texts = st.text("abé漢 ,;|\t\"\n\\'", max_size=6).map(lambda text: f"w{text}z")
numbers = st.floats(-1e100, 1e100) | st.integers(-999, 999).map(float) | st.none()


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(st.floats(-9, 9), numbers, texts, st.sampled_from("pq")), min_size=2, max_size=12
    ),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    head_rows=st.sampled_from([2, 100]),
)
def test_any_table_reads_back_however_it_is_written(rows, delimiter, quoting, line_end, encoding, head_rows):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    writer.writerows([("first", "second", "text", "kind"), *rows])
    with patch.object(delimited, "HEAD_ROWS", head_rows):
        found = read(file.getvalue().encode(encoding), numeric=["1", "2"], nominal=["3"], decimal="point")
    assert found.rows == [list(row) for row in rows]


@settings(max_examples=300)
@given(st.text("ab1.,;\t\"' \n\r-%\0é", max_size=60) | st.binary(max_size=40), st.sampled_from([2, 100]))
def test_any_content_is_read_or_refused(content, head_rows):
    with patch.object(delimited, "HEAD_ROWS", head_rows):
        try:
            found = read(content, skip_bad_rows=True)
        except BadInput as refusal:
            assert refusal.message
        else:
            assert found.rows


def test_starting_the_site_does_not_load_pyarrow():
    code = "import sys, django; django.setup(); import knnsite.urls; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
