"""Widgets that are drawn without a template, which would cost a wide dataset's form a second."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from django import forms
from django.utils.safestring import SafeString


def _attributes(attrs: Mapping[str, Any]) -> str:
    """As Django's `flatatt`, which takes several times as long."""
    return "".join(
        f" {key}" if value is True else f' {key}="{escape(str(value))}"'
        for key, value in attrs.items()
        if value is not None and value is not False
    )


class SuggestingInput(forms.TextInput):
    """Takes any text."""

    def __init__(self, suggestions: Sequence[str] = (), **attrs: str):
        super().__init__({"autocomplete": "off", **attrs})
        self.suggestions = suggestions

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        own = {"type": self.input_type, "name": name, "value": self.format_value(value)}
        attributes = _attributes(self.build_attrs(own | self.attrs, attrs))
        if not self.suggestions:
            return SafeString(f"<input{attributes}>")
        options = "".join(f'<option value="{escape(text)}">' for text in self.suggestions)
        list_id = escape(f"{name}_list")
        return SafeString(
            f'<input{attributes} list="{list_id}"><datalist id="{list_id}">{options}</datalist>'
        )


class TextBox(forms.Textarea):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        attrs = self.build_attrs(self.attrs, attrs) | {"name": name}
        # Browsers drop a line break that follows the tag, so the value's own first one needs this one.
        return SafeString(
            f"<textarea{_attributes(attrs)}>\n{escape(self.format_value(value) or '')}</textarea>"
        )


class KeepingSelect(forms.Widget):
    """A list that also shows the value it is given, which a pasted row or an old link may have brought."""

    def __init__(self, titles: Mapping[str, str], attrs: dict[str, str] | None = None):
        """`titles` go by the value that is sent."""
        super().__init__(attrs)
        self.titles = titles

    @classmethod
    def of(cls, texts: Iterable[str]) -> "KeepingSelect":
        return cls({"": "(blank)"} | {text: text for text in texts})

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str | None:
        """Browsers rewrite the line breaks in a choice, which would make it a value never seen."""
        sent = data.get(name)
        lines = (sent or "").splitlines()
        return next((text for text in self.titles if text.splitlines() == lines), sent) if lines[1:] else sent

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = self.format_value(value) or ""
        titles = {**self.titles, chosen: chosen} if chosen and chosen not in self.titles else self.titles
        options = "".join(
            f'<option value="{escape(sent)}"{" selected" * (sent == chosen)}>{escape(title)}</option>'
            for sent, title in titles.items()
        )
        attrs = self.build_attrs(self.attrs, attrs) | {"name": name}
        return SafeString(f"<select{_attributes(attrs)}>{options}</select>")
