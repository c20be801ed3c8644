"""Relatives of the typed files, and counter-examples that look like them but mean something else."""

import pytest

from classifier.errors import BadInput
from tests.tables.reading import column, read

SCALE = ["1", "2", "9", "10"] * 2
NUMBERS = [1, 2, 9, 10] * 2
QUESTION = "How often, " + "in the last twelve months and in any shop " * 6
SAME = object()


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("score", [*SCALE, "\\N", "\\N"], [*NUMBERS, None, None]),
        ("sign", [".", ",", "!", ".", "!", ","], SAME),
        ("gdp", ["1.5", "..", "2.25", "..", ".."], [1.5, None, 2.25, None, None]),
        ("dose", [".5", ".", "1.", ".25"], [0.5, None, 1, 0.25]),
        ("tag", ["#red", "#BLUE", "#red", "#1!", "#BLUE"], SAME),
        ("area", ["54 m²", "120 m²", "54 m²", "77.5 m²"], [54, 120, 54, 77.5]),
        ("term", ["1 month", "36 months", "60 months", "36 months"], [1, 36, 60, 36]),
        ("flat", ["2A", "2B", "3A", "3B"] * 2, SAME),
        ("seat", ["4D", "9H", "2S", "7D"] * 2, SAME),
        ("pain", [*["0 none"] * 11, "1 mild"], SAME),
        ("quarter", ["Q1", "Q2", "Q3", "Q4"] * 2, SAME),
        ("price", ["Rs. 1,200.50", "Rs. 75.00", "Rs. 310.25"], [1200.5, 75, 310.25]),
        ("month", ["01", "12", "07", "01", "09"], [1, 12, 7, 1, 9]),
        ("branch", ["007", "012", "007", "120", "012"], SAME),
        ("amount", ["1.234,50-", "900,00", "8,20-", "14,75+"], [-1234.5, 900, -8.2, 14.75]),
        ("grade", ["1-", "2+", "2", "1-", "2+", "3", "2", "3"], SAME),
        ("amount", ["(1,200.00)", "35.10", "£ -", "£ 7.00", "£ (3.00)"], [-1200, 35.1, 0, 7, -3]),
        ("amount", ["12.50 DR", "900.00 CR", "8.20Dr", "1,450.00 Cr"], [-12.5, 900, -8.2, 1450]),
        ("pace", ["5:30", "6:05", "4:58", "12:00"], [330, 365, 298, 720]),
        ("wait", ["1h 30m", "45m", "2h", "1h 5m 10s"], [5400, 2700, 7200, 3910]),
        ("time", ["08:30:00", "17:45:10", "12:01:00", "09:15:30"], None),
        ("PLZ", ["10115", "80331", "10115", "80331", "50667", "50667"], SAME),
        ("zip length", ["120", "180", "120", "250"], [120, 180, 120, 250]),
        ("Valid ID", ["1", "0", "1", "1", "0", "0"], [1, 0, 1, 1, 0, 0]),
        ("Patient ID", ["P7", "P7", "P9", "P9", "P4", "P4"], None),
        ("Notes", ["paid in cash at the desk", "sent on by the bank", "left to pay next week"] * 3, SAME),
        ("Description", ["a red one", "quite small", "dented lid", "as new", "no box"], SAME),
    ],
)
def test_a_column(name, cells, values):
    assert column(cells, name).values == (cells if values is SAME else values)


@pytest.mark.parametrize("odd", ["#VALUE!", "<1"])
def test_what_is_no_level_of_a_short_scale_is_a_bad_cell(odd):
    with pytest.raises(BadInput, match=f"Line 10, column “x”: “{odd}”"):
        column([*SCALE, odd, odd])


@pytest.mark.parametrize(
    ("written", "encoding"), [("{} µg", "cp1252"), ("¥{}", "cp1252"), ("{}°", "latin-1")]
)
def test_a_symbol_in_a_legacy_file(written, encoding):
    lines = [f"{written.format(number)},{label}\n" for number, label in [(3.5, "a"), (12, "b"), (7.1, "a")]]
    assert read(("x,label\n" + "".join(lines)).encode(encoding)).rows == [[3.5, "a"], [12, "b"], [7.1, "a"]]


@pytest.mark.parametrize(
    ("labels", "stored"),
    [
        ("hid hId hod hOd hid hId hod hOd", "hid hId hod hOd hid hId hod hOd"),
        ("RrYy rryy RRYY RrYy rryy RRYY", "RrYy rryy RRYY RrYy rryy RRYY"),
        ("yes Yes YES no No yes", "yes yes yes no no yes"),
        ("McCoy mccoy McCoy McCoy Smith Smith", "McCoy McCoy McCoy McCoy Smith Smith"),
        ("cat #NAME? dog #VALUE! dog", "cat dog dog"),
        ("#1 #2 #TBT #1", "#1 #2 #TBT #1"),
        ("oak NA elm oak", "oak elm oak"),
        ("EU NA APAC NA", "EU NA APAC NA"),
    ],
)
def test_labels(labels, stored):
    lines = [f"{at * 7 % 10}.5,{label}\n" for at, label in enumerate(labels.split())]
    assert [row[-1] for row in read("x,label\n" + "".join(lines)).rows] == stored.split()


TREES = [[10, "oak"], [14, "oak"], [30, "elm"], [36, "elm"]]
FILES = {
    "R's NA in a feature": (
        '"sex","label"\n"m","a"\nNA,"b"\n"f","a"\n"m","b"\n',
        [["m", "a"], [None, "b"], ["f", "a"], ["m", "b"]],
    ),
    "R's quoted NA is a value": (
        '"x","label"\n1.5,"Europe"\n2.5,"NA"\n3.5,"Asia"\n',
        [[1.5, "Europe"], [2.5, "NA"], [3.5, "Asia"]],
    ),
    "R's NA beside the text NA": (
        '"land","label"\n"NA","a"\nNA,"b"\n"ZA",NA\n"ZA","b"\n',
        [["NA", "a"], [None, "b"], ["ZA", "b"]],
    ),
    "Orange's short types": (
        "who\tlegs\tmass\tlabel\ns\td\tc\td\nmeta\t\t\tclass\n"
        "x\t2\t1.5\thi\nx\t4\t8.5\tlo\ny\t2\t2.5\thi\ny\t4\t9.5\tlo\n",
        [["2", 1.5, "hi"], ["4", 8.5, "lo"], ["2", 2.5, "hi"], ["4", 9.5, "lo"]],
    ),
    "Orange's lists of values": (
        "sky\tlabel\nsun rain\tyes no\n\tclass\nsun\tyes\nrain\tno\nsun\tno\nrain\tyes\n",
        [["sun", "yes"], ["rain", "no"], ["sun", "no"], ["rain", "yes"]],
    ),
    "a first sample of letters": (
        "cap,stem,label\nc,s,d\nx,s,e\nc,t,d\nx,t,e\n",
        [["c", "s", "d"], ["x", "s", "e"], ["c", "t", "d"], ["x", "t", "e"]],
    ),
    "subtotals of one name": ("label,x\noak,10\noak,14\nSubtotal,24\nelm,30\nelm,36\nSubtotal,66\n", TREES),
    "averages of groups": (
        "label,x\noak,10\noak,14\nAverage oak,12\nelm,30\nelm,36\nAverage elm,33\nOverall average,22.5\n",
        TREES,
    ),
    "Max follows a subtotal": (
        "label,x\noak,10\noak,14\noak Total,24\nMax,3\nelm,30\n",
        [[10, "oak"], [14, "oak"], [3, "Max"], [30, "elm"]],
    ),
    "a label that ends in Total": (
        "label,x\nColgate Total,10\nCrest,14\nColgate Total,24\nCrest,30\nColgate Total,11\n",
        [[10, "Colgate Total"], [14, "Crest"], [24, "Colgate Total"], [30, "Crest"], [11, "Colgate Total"]],
    ),
    "many closing statistics": (
        "label,x\noak,10\noak,14\nelm,30\nelm,36\n\nN,4\nMin,10\nMax,36\nMedian,22\nStd. Dev.,12.48\n",
        TREES,
    ),
    "only the extremes": ("label,x\noak,10\noak,14\nelm,30\nelm,36\nMin,10\nMax,36\n", TREES),
    "a label that really is Mean": (
        "label,x\nNice,10\nMean,14\nNice,30\nMean,18\n",
        [[10, "Nice"], [14, "Mean"], [30, "Nice"], [18, "Mean"]],
    ),
    "South Dakota": (
        "label,x\nND,10\nMN,14\nND,30\nSD,36\n",
        [[10, "ND"], [14, "MN"], [30, "ND"], [36, "SD"]],
    ),
    "row names of words": (
        "mpg gears label\nMazda 21.5 4 a\nSt.Ives 22.8 3 b\nValiant 18.1 3 a\n",
        [[21.5, 4, "a"], [22.8, 3, "b"], [18.1, 3, "a"]],
    ),
    "row names and a blank at the end": (
        "label,x\n7,a,1.5\n3,b,\n9,a,2.5\n4,b,0.5\n",
        [[1.5, "a"], [None, "b"], [2.5, "a"], [0.5, "b"]],
    ),
    "long questions that differ at the end": (
        f'"{QUESTION}cash?","{QUESTION}card?",label\n2,1,a\n0,7,b\n',
        [[2, 1, "a"], [0, 7, "b"]],
    ),
    "long questions that differ in the middle": (
        f'"{QUESTION}A{QUESTION}","{QUESTION}B{QUESTION}",label\n2,1,a\n0,7,b\n',
        [[2, 1, "a"], [0, 7, "b"]],
    ),
}


@pytest.mark.parametrize("about", FILES)
def test_a_file(about):
    content, rows = FILES[about]
    assert read(content, label="label").rows == rows
