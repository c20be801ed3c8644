import pytest

from classifier.errors import BadInput
from tests.tables.reading import column, read

SCATTERED = [str(n * n % 97) for n in range(3, 43)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", "+2", "-.5", "7."], [1000, 2, -0.5, 7]),
        (["1,5", "2", "1.234,5"], [1.5, 2, 1234.5]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1 234,5", "2\u202f000", "3"], [1234.5, 2000, 3]),
        (["1'234.5", "2", "3"], [1234.5, 2, 3]),
        (["12%", "7.5 %", "-3%"], [12, 7.5, -3]),
        (["62 kg", "71.5kg", "62 kg"], [62, 71.5, 62]),
        (["20,5°C", "-3 °C", "4"], [20.5, -3, 4]),
        (["5 mg/dL", "7 mg/dL", "5 mg/dL"], [5, 7, 5]),
        (["$1,200", "-$5", "($7.50)"], [1200, -5, -7.5]),
        (["12,50 €", "1.200 €", "3 €"], [12.5, 1200, 3]),
        (["\N{MINUS SIGN}4", "１２", "3"], [-4, 12, 3]),
        (["1", "NA", "n/a", "NaN", "null", "?", "-", "", "2"], [1, *[None] * 7, 2]),
        (["1.234", "2.345", "3"], [1.234, 2.345, 3]),
    ],
)
def test_numbers_in_their_usual_dress(cells, values):
    assert column(cells).values == values


def test_every_change_to_a_number_is_reported():
    said = column(["1.234,5%", "NA", "2,5%"]).said
    assert all(part in said for part in ("“NA” was read as a blank", "sign “%”", "Commas were", "Thousands"))


@pytest.mark.parametrize("content", ["x;kind\n1,234;a\n2,500;b\n", "x;kind\n1.234;a\n987;b\n"])
def test_an_ambiguous_mark_is_refused_until_the_user_settles_it(content):
    with pytest.raises(BadInput, match=r"Line 2, column “x”.*option: decimal"):
        read(content)
    assert {read(content, decimal=mark).rows[0][0] for mark in ("point", "comma")} == {1.234, 1234}


def test_another_column_settles_the_mark():
    assert read("x;y;z;kind\n1,234;0,5;1.234;a\n").rows == [[1.234, 0.5, 1234, "a"]]
    assert read("x;y;kind\n1,234;0.5;a\n").rows == [[1234, 0.5, "a"]]


@pytest.mark.parametrize(
    "cells",
    [
        [*SCATTERED, "7.3:"],
        [*SCATTERED, "inf"],
        [*SCATTERED, "1e101"],
        [*SCATTERED, "1,2,3"],
        [*SCATTERED, "5²"],
        [*"01" * 20, "l"],
        ["3", "104", "1O1"],
        [*SCATTERED, *["missing"] * 20],
        ["1.5", "2.5", "3.5", "4,5"],
        ["1.5 kg", "2 kg", "7 kg", "300 g"],
        [*(f"{n}.5" for n in SCATTERED), *(f"{n},5" for n in SCATTERED[1:]), f"{SCATTERED[1]},5"],
        ["$1", "$2", "$7", "€3"],
        ["12%", "40%", "7%", "0.12"],
        ["48 GB", "16 GB", "8 GB", "1 TB"],
        [*SCATTERED, "5 GB"],
        ["1.2k", "3k", "45k", "900"],
        [*"12" * 6, "unknown", "unknown"],
        ["0:26:10", "0:58:02", "1:01:30", "0:24:45", "DNF"],
    ],
)
def test_a_slip_among_measurements_is_a_bad_cell(cells):
    with pytest.raises(BadInput, match=f"column “x”: “{cells[-1]}”"):
        column(cells)


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["1", "-999", "4", "-999"], "-999 may stand for a blank"),
        (["m", "NA", "f", "m"], "“NA” may stand for a blank"),
        (["1", "2", "ground"] * 4, "is mostly numbers, but was read as categories because of “ground”"),
        (["007", "012", "007", "012"], "was read as codes with leading zeros"),
        (["0:26:10", "1:01:30"], "Durations were read as seconds, “1:01:30” as 3690"),
        (["12.50", "30.00 CR", "4.20"], "credits were read as negative"),
        (["Y", "y", "N", "Y"], "kept apart: “Y” and “y”"),
    ],
)
def test_what_may_not_be_meant_is_pointed_out(cells, said):
    assert said in column(cells).said


def test_a_failed_formula_among_categories_is_a_bad_cell():
    assert column(["red", "#N/A", "blue", "red"]).values == ["red", None, "blue", "red"]
    with pytest.raises(BadInput, match="Line 3, column “x”: “#REF!” is a spreadsheet's error"):
        column(["red", "#REF!", "blue", "red"])


def test_a_marker_in_needless_quotation_marks_is_a_text():
    assert read('x,kind\n1.5,"#N/A"\n2.5,oak\n0.5,"NA"\n7,elm\n').samples.skipped == 0


def test_labels_saved_by_numpy_are_whole_numbers():
    assert read(f"x,kind\n1.5,{0:.18e}\n2.5,{12:.18e}\n").rows == [[1.5, "0"], [2.5, "12"]]


def test_a_sum_beside_the_table_is_no_feature():
    assert read("x,kind,,\n1.5,a,,\n2.5,b,,7.5\n3.5,a,,\n", label="kind").roles["column 3"] == "extra"


def test_further_blank_markers():
    assert column(["1", "-999", "gone", "4"], blank=["-999", "gone"]).values == [1, None, None, 4]


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("doors", ["2", "3", "5more"] * 4, "nominal"),
        ("doors", ["2", "3", "5more"], "nominal"),
        ("children", [*"0120120120", "3+"], "nominal"),
        ("floor", ["1", "2", "ground"] * 4, "nominal"),
        ("area", SCATTERED, "numeric"),
        ("area", sorted(SCATTERED, key=int), "numeric"),
        ("year", range(2001, 2021), "numeric"),
        ("level", [*"12345" * 8], "numeric"),
        ("number of rooms", [*"31423"], "numeric"),
        ("refractive index", ["1.5", "1.3", "1.7"], "numeric"),
        ("lipid", SCATTERED, "numeric"),
        ("x", range(1, 21), "extra"),
        ("x", [*range(1, 12), *range(15, 30)], "extra"),
        ("customerID", SCATTERED, "extra"),
        ("Sample code number", SCATTERED, "extra"),
        ("x", [str(10**17 + int(n)) for n in SCATTERED], "extra"),
        ("zip", ["01234", "90210", "01234", "10001", "90210"], "nominal"),
        ("x", ["2024-01-31", "2024-02-01"] * 4, "date"),
        ("x", ["31.01.2024", "1/2/24 10:30", "3 Feb 2024"] * 4, "date"),
        ("date", ["20240131", "20240101", "20231105"], "date"),
        ("x", [f"A-{n}" for n in range(30)], "extra"),
        ("host", [f"192.168.100.{100 + int(n)}" for n in SCATTERED], "extra"),
        ("host", [f"192.168.100.{50 + int(n)}" for n in SCATTERED], "extra"),
        ("turnover", ["1.234.567.890", "2.100.200.300", "1.100.200.100"], "numeric"),
        ("Mobile", [f"+49171{n:0>7}" for n in SCATTERED], "extra"),
        ("has phone", [*"01101"], "numeric"),
        ("collected", ["20240131", "20240101", "20231105"] * 2, "date"),
        ("created_at", [1_700_000_000 + int(n) for n in SCATTERED], "date"),
        ("time", SCATTERED, "numeric"),
        ("x", ["2024/03/12 3:10:00 PM GMT+1", "2024/03/12 4:10:00 PM EST"] * 4, "date"),
        ("Datum", ["4. März", "5. März"] * 4, "extra"),
        ("form", ["7g", "8g", "7h"] * 4, "nominal"),
        ("Note", ["gut", "mittel", "schwach"] * 4, "nominal"),
        ("dose", ["control", "0.5 mg", "1 mg", "2 mg"] * 4, "nominal"),
        ("ticked", ["1", "2", "1,2", "1,2,3"] * 4, "nominal"),
        ("mobile users", [int(n) * 10**6 for n in SCATTERED], "numeric"),
        ("comments", ["late", "", "late", "wet"], "text"),
        ("title", ["Up", "Heat", "Jaws"], "name"),
        ("title", ["Mr", "Ms", "Mr", "Ms", "Dr"], "nominal"),
        ("x", ["", "", ""], "ignored"),
        ("hours", range(1, 9), "numeric"),
        ("hours", range(1, 25), "numeric"),
        ("student", range(1, 9), "extra"),
        ("Region ID", [*"312" * 4], "nominal"),
        ("subject id", [*"312" * 4], "extra"),
        (
            "reason",
            [f"it was the {n * n % 23} time" for n in range(40)] + [f"a b c {n}x" for n in range(15)],
            "nominal",
        ),
        ("remarks", ["none"] * 20 + [f"seen on day {n}" for n in range(15)], "text"),
        ("Start time", ["1:30", "2:15", "4:00"], "extra"),
        ("sleep", ["7:30", "8:15", "6:00"], "numeric"),
        ("place", ["1st", "2nd", "3rd", "4th", "5th", "6th"] * 2, "nominal"),
    ],
)
def test_proposed_roles(name, cells, role):
    found = column(cells, name)
    assert found.role == role
    assert role in ("numeric", "nominal", "date") or f"“{name}”" in found.said


def test_the_users_roles_stand():
    assert column(range(1, 8), numeric=["x"]).values == [1, 2, 3, 4, 5, 6, 7]
    assert column(["01", "1", "2"], nominal=["1"]).values == ["01", "1", "2"]
    assert column(SCATTERED, ignore=["X"]).role == "ignored"


def test_na_in_text_is_a_value_unless_the_numbers_use_it():
    content = "x,region,kind\n{},NA,a\n2,None,b\n3,?,a\n4,-,b\n"
    assert [row[1] for row in read(content.format(1)).rows] == ["NA", "None", None, "-"]
    assert [row[1] for row in read(content.format("NA")).rows] == [None, "None", None, "-"]


def test_spellings_are_merged_and_reported_but_short_codes_keep_their_case():
    found = column(["Red", " red", "RED", "Aa", "aa", "é", "e\u0301", "Red."], nominal=["x"])
    assert found.values == ["Red", "Red", "Red", "Aa", "aa", "é", "é", "Red."]
    assert "“red” as “Red” and “RED” as “Red”" in found.said
    assert "kept apart: “Aa” and “aa”; “Red” and “Red.”" in found.said


def test_labels_that_are_whole_numbers():
    found = read("x,kind\n5,1.0\n3,0.0\n4,1\n9,NA\n7,\n")
    assert [row[-1] for row in found.rows] == ["1", "0", "1"]
    assert "2 rows with no label: lines 5 and 6" in found.said
    assert [row[-1] for row in read("x,kind\n5,1.0\n3,1.1\n").rows] == ["1.0", "1.1"]


def test_a_recoded_label_is_extra_and_a_give_away_is_pointed_out():
    rows = [f"{n % 2 + 1},v{n % 4},{2007 + n % 2},{n * n % 11},{'ab'[n % 2]}\n" for n in range(24)]
    found = read("code,variety,year,x,kind\n" + "".join(rows))
    assert list(found.roles.values()) == ["extra", "nominal", "numeric", "numeric", "label"]
    assert "“variety” gives the label away" in found.said
    assert "“x” gives" not in found.said


@pytest.mark.parametrize(("different", "pointed_out"), [(40, True), (8, False)])
def test_a_label_that_seldom_recurs_is_pointed_out(different, pointed_out):
    rows = [f"{n * n % 11},{n * 7 % different}b{n * 7 % different}\n" for n in range(40)]
    assert (
        "“kind” has a different value in most rows" in read("x,kind\n" + "".join(rows)).said
    ) == pointed_out


def test_a_repeated_key_names_both_lines():
    with pytest.raises(BadInput, match=r"Line 4.*the key “a” is on line 2 too"):
        read("id,x,kind\na,1,p\nb,2,q\na,3,p\n", key=["id"])


def test_keys_of_several_columns_cannot_collide():
    keys = read("a,b,x,kind\np|,q,1,u\np,|q,2,v\n,,3,u\n", key=["a", "b"]).samples.keys[:]
    assert keys == ["p\\||q", "p|\\|q", ""]
