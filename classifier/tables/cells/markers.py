"""What programs write in a cell that has no value."""

from classifier.values import BLANK_NUMBERS

# In lower case. Stata and SAS write a full stop, the World Bank two, and databases \N.
BLANK_MARKERS = BLANK_NUMBERS | {".", "..", "--", "\\n"}
# These are nobody's category, so they are blanks in a column of text too.
TEXT_BLANK_MARKERS = frozenset({"#N/A", "<NA>", "\\N"})
# pandas and MySQL have their own for dates.
DATE_BLANK_MARKERS = BLANK_MARKERS | {"nat", "0000-00-00", "0000-00-00 00:00:00"}
# A formula that failed, as spreadsheets in the commoner languages show it.
ERROR = (
    r"^\s*(#[¡¿]?(DIV/0|[A-Z_[:^ascii:]]{3,12})[!?]|#(N/[AD]|NV|ERROR|GETTING_DATA|Н/Д|ДЕЛ/0!)|#{4,}"
    r"|(Err|Fehler):\d{3})\s*$"
)
