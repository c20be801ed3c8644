"""Commands and scripts that call the API for one dataset, ready to run."""

import json
import pprint
import shlex
from typing import NamedTuple

from classifier.services.store.browsing import describe_samples, samples_of
from classifier.services.store.schema import Schema

_WIDEST_BY_NAME = 30


class Snippet(NamedTuple):
    title: str
    curl: str
    python: str = ""


def snippets_for(schema: Schema, url: str, *, may_edit: bool) -> list[Snippet]:
    """`url` is the dataset's in the API. A token is read from KNNSITE_TOKEN. Use a `consistent_read`."""
    values, label = _example(schema)
    private = not schema.dataset.public
    curl = _curl(f"{url}classify/", private, {"values": values})
    keys = ("value", "interval") if schema.dataset.predicts_number else ("label", "votes")
    python = _python(f"{url}classify/", private, values, '{"values": values}', "answer", *keys)
    snippets = [Snippet("Classify an item", curl, python)]
    if may_edit:
        curl = _curl(f"{url}samples/", True, {"values": values, "label": label})
        body = f'{{"values": values, "label": {label!r}}}'
        python = _python(f"{url}samples/", True, values, body, "sample", "id")
        snippets.append(Snippet("Add a sample", curl, python))
    return [*snippets, Snippet("Export the samples", _curl(f"{url}export/?type=csv", private))]


def _example(schema: Schema) -> tuple[object, str | float]:
    """The fullest of the first few samples or, for an empty dataset, a stand-in."""
    stored = describe_samples(schema, list(samples_of(schema.dataset)[:5]))
    sample = min(stored, key=lambda each: list(each.values.values()).count(None), default=None)
    if sample:
        values, label = sample.values, sample.label
    else:
        values = {name: kind.example for name, kind in zip(schema.names, schema.kinds, strict=True)}
        label = 1 if schema.dataset.predicts_number else "a"
    return values if len(values) <= _WIDEST_BY_NAME else list(values.values()), label


def _curl(url: str, with_token: bool, body: object = None) -> str:
    """The body is one line of a quoted here-document, where a shell expands nothing and sets no limit."""
    parts = [f"curl -sS {shlex.quote(url)}"]
    if with_token:
        parts.append('--header "Authorization: Bearer $KNNSITE_TOKEN"')
    if body is not None:
        line = "".join(
            char if char.isprintable() else json.dumps(char)[1:-1]
            for char in json.dumps(body, ensure_ascii=False)
        )
        parts += ["--header 'Content-Type: application/json'", f"--data-binary @- <<'JSON'\n{line}\nJSON"]
    return " \\\n  ".join(parts) + "\n"


def _python(url: str, with_token: bool, values: object, body: str, name: str, *keys: str) -> str:
    imports = "import json\nimport os" if with_token else "import json"
    token = ',\n             "Authorization": "Bearer " + os.environ["KNNSITE_TOKEN"]' if with_token else ""
    literal = pprint.pformat(values, width=70, compact=True, sort_dicts=False).replace("\n", "\n" + " " * 9)
    printed = ", ".join(f'{name}["{key}"]' for key in keys)
    return f"""{imports}
from urllib.request import Request, urlopen

values = {literal}
request = Request(
    {url!r},
    data=json.dumps({body}).encode(),
    headers={{"Content-Type": "application/json"{token}}},
)
{name} = json.load(urlopen(request))
print({printed})
"""
