"""The workbooks beside this file are `write`'s, saved again by LibreOffice 7 with

    soffice --headless --convert-to xlsx --outdir saved films.xlsx

and the same for xls and ods. For ods, `seen` was given the format BOOLEAN first, or it would hold numbers.
"""

from datetime import datetime, time, timedelta

import xlsxwriter

# By heading: the format, and the cells of the three rows.
COLUMNS = {
    "id": ("0000", [1, 20, 12345]),
    "fights": ("General", [18, "n/a", 100]),
    "kisses": ("0.0", [90, 95.5, 5]),
    "share": ("0%", [0.2, 0.2, 0.07]),
    "rate": ("0.0%", [0.125, 1, -0.5]),
    "paid": ("#,##0.00", [-12.5, 1234.5, "open"]),
    "day": ("yyyy-mm-dd", [datetime(2024, 1, 31), datetime(1999, 12, 1), None]),
    "at": ("hh:mm", [time(9, 30), time(23, 5), time(0, 1)]),
    "took": ("[h]:mm:ss", [timedelta(hours=26), timedelta(hours=30, seconds=5), timedelta(days=2)]),
    "seen": ("General", [True, False, True]),
    "zip": ("00000-0000", [21340001, 902101234, "none"]),
    "text": ("General", ["007", "=1+1", "+49 170 1234567"]),
    "genre": ("General", ["Romance", "Romance", "Action"]),
}


def write(path, **options):
    """The table starts at C3, below a title."""
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, **options}) as book:
        sheet = book.add_worksheet("Films")
        sheet.write("C1", "Films of the year")
        for at, (heading, (code, cells)) in enumerate(COLUMNS.items(), 2):
            sheet.write(2, at, heading)
            sheet.write_column(3, at, cells, book.add_format({"num_format": code}))
