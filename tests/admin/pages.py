"""Admin pages as a browser without scripts would read and submit them."""

from urllib.parse import urlencode, urljoin

from bs4 import BeautifulSoup
from django.urls import reverse
from msgspec import to_builtins

from classifier.models import Dataset
from classifier.services.store.browsing import describe_samples, samples_of
from classifier.services.store.schema import current_schema


def url(name, /, *args, **query):
    return reverse(f"admin:classifier_{name}", args=args) + (f"?{urlencode(query)}" if query else "")


def stored(dataset):
    """Its samples, as the API describes them."""
    schema = current_schema(dataset.pk)
    return to_builtins(describe_samples(schema, list(samples_of(schema.dataset))))


def fresh(dataset):
    return Dataset.objects.get(pk=dataset.pk)


class Page:
    def __init__(self, client, response):
        assert response.status_code == 200, response.content.decode()
        self.client, self.url = client, response.wsgi_request.get_full_path()
        self.html = BeautifulSoup(response.content, "html.parser")
        self.main = self.html.main
        self.text = " ".join(self.main.get_text(" ").split())

    def texts(self, selector):
        return [" ".join(each.get_text().split()) for each in self.main.select(selector)]

    def rows(self):
        cells = [
            row.select("th, td:not(.action-checkbox)") for row in self.main.select("#result_list tbody tr")
        ]
        return [[cell.get_text() for cell in row] for row in cells]

    def follow(self, text):
        address = urljoin(self.url, self.main.find("a", string=text)["href"])
        return Page(self.client, self.client.get(address, follow=True))

    def field(self, label):
        """The name of the field with this label."""
        return self.main.find(id=self.main.find("label", string=label)["for"])["name"]

    def error(self, name):
        field = self.main.find(attrs={"name": name, "aria-invalid": "true"})
        return (
            field
            and self.main.select_one(f".error#{field['aria-describedby'].split()[-1]}").get_text().strip()
        )

    def values(self):
        values = {}
        for field in self.main.select("form[method=post] :is(input, select, textarea)[name]"):
            if field.name == "select":
                value = field.find(selected=True) or field.option
                value = value.get("value", value.get_text())
            elif field.name == "textarea":
                value = "\r\n".join(field.get_text().removeprefix("\n").split("\n"))
            elif field["type"] not in ("checkbox", "radio"):
                value = field.get("value", "").replace("\n", "").replace("\r", "")
            elif field.has_attr("checked"):
                value = field.get("value", "on")
            else:
                continue
            values.setdefault(field["name"], []).append(value)
        return {name: given[0] if len(given) == 1 else given for name, given in values.items()}

    def submit(self, typed=(), **more):
        """None unticks a box."""
        data = {
            name: value for name, value in (self.values() | dict(typed) | more).items() if value is not None
        }
        body, kind = urlencode(data, doseq=True), "application/x-www-form-urlencoded"
        address = urljoin(self.url, self.main.select_one("form[method=post]").get("action"))
        response = self.client.post(address, body, content_type=kind)
        return Page(self.client, self.client.get(response.url) if response.status_code == 302 else response)

    def act(self, action, ids=None, *, whole_filter=False):
        ids = [box["value"] for box in self.main.select(".action-select")] if ids is None else ids
        return self.submit(
            action=f"{action}_selected", index=0, _selected_action=ids, select_across=int(whole_filter)
        )
