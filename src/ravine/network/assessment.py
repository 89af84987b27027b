"""Measuring trained members, and putting them together as a model."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ravine.core.arrays import Array
from ravine.core.report import LEAST_JUDGED_ROWS, FitReport, Stop
from ravine.network.bands import KEPT_SCORES, Bands
from ravine.network.committee import Classifier, Committee, Seen, TableReport, with_complement
from ravine.network.members import Member
from ravine.network.offsets import Levels, Offsets
from ravine.network.task import Task

if TYPE_CHECKING:
    from ravine.network.fitting import Fit

SHUFFLED_ROWS, SHUFFLED_VALUES = 200, 10_000
OFFSETS_GAIN = 0.005


@dataclass
class Outcome:
    """`held_out` and `linear` answer the rows of `judged`, which those members had not seen.

    `spread` is their disagreement there, and `held_share` the share of rows that they have since
    gained. `unit` takes the errors in a member's history to the user's units; by default the
    targets' mean variance does. `offsets` are an earlier model's.
    """

    members: list[Member]
    shares: Array
    stop: Stop
    judged: Task | None = None
    held_out: Array | None = None
    linear: Array | None = None
    spread: Array | float = 0.0
    held_share: float = 0.0
    unit: float | None = None
    offsets: list[Offsets] = field(default_factory=list)


def committee_of(fit: "Fit", outcome: Outcome) -> Committee:
    schema, task, members = fit.table.schema, fit.task, outcome.members
    leader = members[int(outcome.shares.argmax())].report or FitReport(outcome.stop, 0)
    history = leader.history * (outcome.unit or np.mean(fit.scaling.spread**2))
    report = TableReport(outcome.stop, leader.iterations, 0.0, history, leader.times)
    parts = (
        schema.inputs, schema.outputs, fit.front, [member.network for member in members],
        outcome.shares, [member.strength for member in members], fit.scaling, report,
    )  # fmt: skip
    model = (
        Committee(*parts) if schema.classes is None else Classifier(*parts, classes=schema.classes)
    )
    fitted = model.pool.mean(task.x)
    judged, held_out = outcome.judged, outcome.held_out
    if judged is None and fit.validation is not None:
        judged, held_out = fit.validation, model.pool.mean(fit.validation.x)

    spread = 1.0 if task.entropy else fit.scaling.spread
    report.rows, report.dropped_rows = fit.table.n_rows, fit.table.n_dropped
    report.effective_parameters = float(outcome.shares @ [m.effective_parameters for m in members])
    used = report.effective_parameters / (fit.table.n_rows * task.y.shape[1])
    widening = np.sqrt(1 / (1 - used)) if used < 1 else np.nan  # From fitted errors to the noise.
    unknown = np.full(len(schema.outputs.names), np.nan)
    smooth_error = unknown if judged is None else _error(judged, held_out)
    shrinking: Array | float = 1.0
    misfit: Array | float = 0.0
    if outcome.held_share:
        # The part of a squared error that is not noise falls in proportion to the rows.
        noisy = np.fmin(widening * _error(task, fitted) / np.maximum(smooth_error, 1e-300), 1)
        misfit = 1 - noisy**2
        shrinking = np.sqrt(1 - outcome.held_share * misfit)
    if outcome.held_out is not None and judged is not None and not task.entropy:
        held_out = _add_offsets(model, fit, task.y - fitted, judged, outcome.held_out)
    elif outcome.offsets:
        _keep_offsets(model, fit, fitted, outcome.offsets)
        held_out = None if held_out is None else held_out + model.offset(fit.validation_inputs)
    fitted = fitted + model.offset(fit.table.sample.x)
    report.training_error = _error(task, fitted) * spread
    report.smooth_error = smooth_error * shrinking * spread
    report.expected_error = (
        unknown if judged is None else _error(judged, held_out) * shrinking * spread
    )
    report.linear_error = unknown if judged is None else _error(judged, outcome.linear) * spread
    # Offsets use up parameters that are not counted.
    choose = np.fmax if model.offsets else np.fmin
    noise = choose(report.training_error * widening, report.expected_error)
    report.noise = unknown if task.entropy else noise
    report.relevance = _relevance(model, fit.table.sample.x, fit.rng)

    unseen = np.full(task.y.shape, np.nan)
    if held_out is not None and outcome.held_out is not None:
        unseen = held_out[: len(task)]
    model.seen = Seen(fit.table.sample.x, fit.table.sample.y, fit.scaling.undo(unseen))
    if judged is None and len(task) < LEAST_JUDGED_ROWS:  # The band is the targets' own scatter.
        judged, held_out = task, np.zeros(task.y.shape)
    elif judged is None and used <= 0.5:  # Akaike's final prediction error stands in.
        some = slice(None, None, -(-len(task) // KEPT_SCORES))
        judged, held_out, shrinking = task.take(some), fitted[some], widening * np.sqrt(1 + used)
    if judged is not None and held_out is not None and not task.entropy:
        answers = judged.y + (held_out - judged.y) * shrinking
        model.bands = _bands(model, judged, answers, outcome.spread * np.sqrt(misfit), fit.rng)
    report.seconds = fit.budget.seconds
    return model


def _bands(
    model: Committee, judged: Task, answers: Array, spread: Array | float, rng: np.random.Generator
) -> Bands:
    if len(model.members) == 1:
        return Bands.calibrated(judged, answers, np.zeros(judged.y.shape), None)
    # Members agree best where they were trained.
    spreads = np.fmax(model.pool.mean_and_spread(judged.x)[1], spread)
    return Bands.calibrated(judged, answers, spreads, rng)


def _add_offsets(
    model: Committee, fit: "Fit", residuals: Array, judged: Task, held_out: Array
) -> Array:
    """Give the model offsets if they lower the held-out error, and return the held-out answers."""
    levels, importance = Levels(fit.table.sample.x), fit.task.importance
    weights = np.ones(residuals.shape) if importance is None else importance
    model.offsets = levels.fit(residuals, weights)
    if not model.offsets:
        return held_out
    corrected = held_out.copy()
    if fit.validation is None:
        corrected += levels.by_blocks(residuals, weights)
    else:
        corrected[len(residuals) :] += model.offset(fit.validation_inputs)
    before, after = (np.sum(_error(judged, each) ** 2) for each in (held_out, corrected))
    if after < (1 - OFFSETS_GAIN) * before:
        return corrected
    model.offsets = []
    return held_out


def _keep_offsets(model: Committee, fit: "Fit", fitted: Array, offsets: list[Offsets]) -> None:
    """An earlier model's offsets stay, unless this table contradicts them."""
    model.offsets = offsets
    shifted = fitted + model.offset(fit.table.sample.x)
    if np.sum(_error(fit.task, shifted) ** 2) > np.sum(_error(fit.task, fitted) ** 2):
        model.offsets = []


def _error(task: Task, answers: Array | None) -> Array:
    """Each output's RMSE, or the share of wrong labels, over the rows that have an answer."""
    if answers is None:
        return np.full(1 if task.entropy else task.y.shape[1], np.nan)
    known = ~np.isnan(answers[:, 0])
    weights = None if task.importance is None else task.importance[known, 0]
    if task.entropy:
        chosen, right = (with_complement(each[known]).argmax(axis=1) for each in (answers, task.y))
        return np.array([np.average(chosen != right, weights=weights)])
    squares = (answers - task.y).compress(known, axis=0) ** 2
    weights = np.ones(len(squares)) if weights is None else weights
    return np.sqrt(weights @ squares / weights.sum())


def _relevance(model: Committee, x: Array, rng: np.random.Generator) -> dict[str, float]:
    """How far the answers move when one input is shuffled among the rows, as shares of 1."""
    names, owners = model.inputs.names, model.inputs.owners
    if len(names) == 1:
        return {names[0]: 1.0}
    # Each column costs a pass over all the others, so a wide table shuffles fewer rows.
    count = max(min(SHUFFLED_ROWS, SHUFFLED_VALUES // x.shape[1]), 20)
    rows, donors = (x[rng.integers(len(x), size=count)] for _ in range(2))
    usual, moves = model.pool.mean(model.front(rows)), np.zeros(len(names))
    for first in range(0, len(names), 16):
        columns = np.arange(first, min(first + 16, len(names)))
        mixed = np.where(owners == columns[:, None, None], donors, rows).reshape(-1, x.shape[1])
        answers = model.pool.mean(model.front(mixed)).reshape(len(columns), *usual.shape)
        moves[columns] = np.sum((answers - usual) ** 2, axis=(1, 2))
    return dict(zip(names, (moves / max(moves.sum(), 1e-300)).tolist(), strict=True))
