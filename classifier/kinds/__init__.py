"""A module for each kind of feature or label, which parses, encodes, decodes and exports its values."""

from classifier.kinds.base import Kind
from classifier.kinds.nominal import Nominal
from classifier.kinds.numeric import Numeric

KINDS: dict[str, type[Kind]] = {"numeric": Numeric, "nominal": Nominal}
