"""Phrases that the messages about a file share."""

from collections.abc import Sequence

from classifier.values import listed, quote


def quoted(texts: Sequence[object], most: int = 12) -> str:
    return listed([quote(text) for text in texts], most)


def on_lines(lines: Sequence[int]) -> str:
    shown = [str(line) for line in lines[:20]]
    more = [f"{len(lines) - len(shown):,} more"] if len(lines) > len(shown) else []
    return ("line " if len(lines) == 1 else "lines ") + listed(shown + more, most=21)
