"""Which columns of a table a command works on."""

import argparse
from typing import TYPE_CHECKING

from ravine.cli.tables import pick_columns
from ravine.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def add_column_options(parser: argparse.ArgumentParser, about_file: str) -> None:
    parser.add_argument("file", metavar="FILE", help=about_file)
    parser.add_argument(
        "--target", nargs="+", required=True, metavar="COL", help="by name, or by number from 1"
    )
    parser.add_argument("--inputs", nargs="+", metavar="COL", help="default: all other columns")


def choose_columns(
    table: "pd.DataFrame", arguments: argparse.Namespace, taken: list[str]
) -> tuple[list[str], list[str], list[str]]:
    """The inputs, the targets, and a note on each column that cannot serve as an input."""
    targets = pick_columns(table, arguments.target)
    if arguments.inputs:
        inputs = pick_columns(table, arguments.inputs)
        for name in sorted(set(inputs) & set(targets)):
            raise InputError(f"{name!r} cannot be both an input and a target.")
        return inputs, targets, []
    described = zip(table.columns, table.dtypes, table.count(), strict=True)
    flaws = {
        name: _flaw(table, name, dtype.kind, present)
        for name, dtype, present in described
        if name not in targets + taken
    }
    notes = [f"Column {name!r} was not used: {flaw}." for name, flaw in flaws.items() if flaw]
    inputs = [name for name, flaw in flaws.items() if not flaw]
    if not inputs:
        raise InputError(" ".join(["The table has no column to use as an input.", *notes]))
    return inputs, targets, notes


def _flaw(table: "pd.DataFrame", name: str, kind: str, present: int) -> str | None:
    from ravine.core.columns import MAX_CATEGORIES

    if kind in "mM":
        return "it holds dates"
    if present < len(table) / 2:
        return "it is mostly empty" if present else "it is empty"
    if kind not in "biuf" and table[name].nunique() > min(MAX_CATEGORIES, present / 2):
        return "it holds text that is too varied for a category"
    return None
