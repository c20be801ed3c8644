"""A module for each kind of feature or label, which parses, encodes, decodes and exports its values."""

from classifier.kinds.base import Kind
from classifier.kinds.category import CategoryLabels
from classifier.kinds.date import Date
from classifier.kinds.nominal import Nominal
from classifier.kinds.number_label import NumberLabels
from classifier.kinds.numeric import Numeric
from classifier.kinds.text import Text
from classifier.kinds.vector import Vector

KINDS: dict[str, type[Kind]] = {
    "numeric": Numeric,
    "nominal": Nominal,
    "date": Date,
    "text": Text,
    "vector": Vector,
}
LABEL_KINDS: dict[str, type[CategoryLabels]] = {"category": CategoryLabels, "number": NumberLabels}
