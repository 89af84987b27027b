"""Checks on what the networks are given: two-valued patterns, and weight matrices."""

from typing import Any

import numpy as np

from ravine.core.arrays import Array, as_array, check_memory
from ravine.core.errors import InputError


def as_rows(values: Any, name: str, width: int | None = None, *, allow_nan: bool = False) -> Array:
    """One pattern a row; a flat array is a single pattern."""
    if isinstance(values, list | tuple):
        lengths = [len(row) for row in values if isinstance(row, list | tuple | np.ndarray)]
        for number, length in enumerate(lengths):
            if length != lengths[0]:
                raise InputError(
                    f"The rows of {name} differ in length: row 0 has {lengths[0]} values, "
                    f"but row {number} has {length}."
                )
    rows = as_array(values, name, allow_nan=allow_nan)
    if rows.ndim not in (1, 2) or not rows.size:
        raise InputError(
            f"{name} must hold one flat pattern a row, but has the shape {np.shape(values)}."
        )
    rows = np.atleast_2d(rows)
    if width is not None and rows.shape[1] != width:
        raise InputError(f"{name} has {rows.shape[1]} values a row, but the network has {width}.")
    return rows


def as_bipolar(
    values: Any, name: str, width: int | None = None, dtype: type = np.float64
) -> tuple[Array, int | None]:
    """A new array of ±1, and how the user writes "off": 0, −1, or None if nothing is off."""
    # An array that holds only the two values needs no conversion and no other check.
    plain = type(values) is np.ndarray and values.dtype.kind in "biuf" and values.ndim == 2
    fits = plain and values.size and width in (None, values.shape[1])
    rows = values if fits else as_rows(values, name, width)
    on = np.equal(rows, 1, order="C")
    off = rows.flat[on.argmin()].item()
    counted = np.count_nonzero(on) + (np.count_nonzero(rows == off) if off in (0, -1) else 0)
    if counted < on.size:
        rows = as_rows(values, name)
        row, column = np.argwhere(~on & (rows != off) if off in (0, -1) else ~on)[0]
        found = "both 0 and −1" if rows[row, column] in (0, -1) else f"{rows[row, column]:g}"
        raise InputError(
            f"{name} must hold only 0 and 1, or only −1 and 1, but holds {found} "
            f"(row {row}, column {column})."
        )
    return as_signs(on, dtype), None if off == 1 else int(off)


def as_signs(on: Array, dtype: type = np.float64) -> Array:
    """True and False as 1 and −1."""
    ones = on.view(np.int8)
    return (ones - (~on).view(np.int8)).astype(dtype, copy=False)


def first_known(*offs: int | None) -> int:
    """The first known way of writing "off"; −1 if there is none."""
    return next((off for off in offs if off is not None), -1)


def written(states: Array, off: int, like: Any) -> Array:
    """States as 1 and `off`, flat if the user's `like` was."""
    values = (states > 0).astype(np.int64) if off == 0 else states.astype(np.int64)
    return values[0] if np.ndim(like) == 1 else values


def as_square(values: Any, name: str, *, allow_nan: bool = False) -> Array:
    matrix = as_array(values, name, allow_nan=allow_nan)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError(f"{name} must be a square matrix, but has the shape {matrix.shape}.")
    return matrix


def asymmetry(matrix: Array) -> tuple[int, int] | None:
    """Where a matrix differs most from its transpose, if it does by more than rounding."""
    gap = np.abs(matrix - matrix.T)
    row, column = divmod(int(gap.argmax()), len(gap))
    return (row, column) if gap[row, column] > 1e-7 * np.abs(matrix).max() else None


def as_symmetric(values: Any, name: str) -> Array:
    """A new, exactly symmetric matrix."""
    matrix = as_square(values, name)
    if place := asymmetry(matrix):
        i, j = place
        raise InputError(
            f"{name} must be symmetric, but [{i}, {j}] is {matrix[i, j]:.9g} "
            f"and [{j}, {i}] is {matrix[j, i]:.9g}."
        )
    return (matrix + matrix.T) / 2


def per_unit(values: Any, name: str, size: int) -> Array:
    """A new vector, from one number for all units or one for each."""
    vector = as_array(values, name).reshape(-1)
    if len(vector) not in (1, size):
        raise InputError(f"{name} has {len(vector)} values, but the network has {size} units.")
    return np.resize(vector, size)


def check_units(size: int) -> None:
    check_memory(24 * size**2, f"A network of {size:,} units", "Use shorter patterns.")


def check_lists(*arrays: Array, least: int = 0) -> None:
    """For `check_loaded`: each array is flat, with at least `least` entries."""
    if any(each.ndim != 1 or len(each) < least for each in arrays):
        raise ValueError("a list of numbers has the wrong shape")


def one_hot(names: Any) -> tuple[Array, Array]:
    """The different names as they first appear, and a row for each given one that marks it."""
    given = np.asarray(names, object)
    for row, name in enumerate(given):
        if name is None or name != name:
            raise InputError(f"Y has no name in row {row}.")
    distinct = np.array(list(dict.fromkeys(given)), object)
    check_units(len(distinct))
    return distinct, given[:, None] == distinct
