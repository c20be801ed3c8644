"""constraints.txt agrees with the requirements files. docs/architecture.md says how to refresh it."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.server import ROOT


def lines(path):
    return [text for line in path.read_text().splitlines() if (text := line.split("#")[0].strip())]


# This fails on a line that names an index or a path.
LOCK = [Requirement(line) for line in lines(ROOT / "constraints.txt")]


def is_locked(wanted):
    pins = [pin for pin in LOCK if canonicalize_name(pin.name) == canonicalize_name(wanted.name)]
    return bool(pins) and all(each.version in wanted.specifier for pin in pins for each in pin.specifier)


def test_the_lock_holds_exact_versions_only():
    assert [pin for pin in LOCK if [each.operator for each in pin.specifier] != ["=="]] == []


def test_every_requirement_is_locked_at_a_version_that_it_allows():
    wanted = [line for path in ROOT.glob("requirements*.txt") for line in lines(path) if line[:2] != "-r"]
    assert wanted
    assert [line for line in wanted if not is_locked(Requirement(line))] == []
