"""What a result says about itself, once, for the terminal, scripts, notebooks and the report."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np


@dataclass
class Summary:
    """`verdict` holds plain sentences. Keys are snake_case; a table is a list of like rows."""

    title: str
    verdict: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with None for NaN and infinity."""
        return _plain({"title": self.title, "verdict": self.verdict, **self.facts, **self.tables})

    def __str__(self) -> str:
        blocks = [[self.title], self.verdict, _aligned(self._fact_cells())]
        blocks += [[_label(name), *_aligned(cells)] for name, cells in self._table_cells().items()]
        return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)

    def _repr_html_(self) -> str:
        parts = [f"<h1>{escape(self.title)}</h1>"]
        parts += [f'<p class="verdict">{escape(sentence)}</p>' for sentence in self.verdict]
        parts.append(_html_table([], self._fact_cells()))
        for name, cells in self._table_cells().items():
            parts += [f"<h2>{escape(_label(name))}</h2>", _html_table(cells[0], cells[1:])]
        return "\n".join(parts)

    def _fact_cells(self) -> list[list[str]]:
        return [[_label(k), _text(v)] for k, v in self.facts.items() if v is not None]

    def _table_cells(self) -> dict[str, list[list[str]]]:
        return {
            name: [[_label(key) for key in rows[0]], *([*map(_text, r.values())] for r in rows)]
            for name, rows in self.tables.items()
            if rows
        }


def listed(items: Iterable[object], most: int = 20) -> str:
    """Names or numbers as part of a sentence: "a, b and c", or "a, b and 7 more"."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def printable(text: str) -> str:
    """Users' text without the control characters that would steer a terminal."""
    return "".join(c if c.isprintable() else " " for c in text)


def _label(key: str) -> str:
    words = [w.upper() if w in ("rmse", "mse", "r2") else w for w in key.split("_")]
    text = " ".join(words)
    return text[:1].upper() + text[1:]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "–" if math.isnan(value) else f"{value:.4g}"
    return "–" if value is None else str(value)


def _aligned(cells: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=False)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]


def _html_table(header: list[str], rows: list[list[str]]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    head = line("th", header) if header else ""
    return "<table>" + head + "".join(line("td", row) for row in rows) + "</table>"
