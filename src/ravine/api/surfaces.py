"""Each kind of model's error on given rows, as a function of its weights."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from ravine.attractors.basis import BasisNetwork
from ravine.core.arrays import Array, check_same_length
from ravine.core.columns import Columns, Rows, as_frame, complete_rows
from ravine.core.errors import InputError
from ravine.core.scaling import Scaling
from ravine.dynamics.plant import Plant
from ravine.dynamics.problem import FreeRun
from ravine.dynamics.records import read_records
from ravine.dynamics.samples import Samples, through_taps
from ravine.dynamics.training import opened_samples
from ravine.dynamics.validation import start_rows
from ravine.fuzzy.anfis import Anfis
from ravine.fuzzy.band import IntervalModel
from ravine.fuzzy.lags import LaggedModel
from ravine.fuzzy.rules import RuleSystem
from ravine.fuzzy.structures import BELL_SLOPE, SIGMAS_TO_HALF, Structure, Sugeno
from ravine.fuzzy.training import RuleProblem
from ravine.network.blueprint import Exportable
from ravine.network.committee import Committee, with_complement
from ravine.network.graph import Network
from ravine.network.health import first_inputs, has_corners, idle_units
from ravine.network.problem import TableProblem
from ravine.network.sequence import SequenceProblem
from ravine.network.starts import layers_of
from ravine.network.tables import SAMPLE_ROWS, Schema
from ravine.network.wiring import INPUT, Wiring
from ravine.optimize.advice import on_inputs
from ravine.optimize.curvature import Gram
from ravine.optimize.error_surface import TrainingProblem, check_model_size
from ravine.optimize.problem import Linearisation, Problem, Trial, sum_of_squares


@dataclass
class Surface:
    """`subject` says which error and which weights these are; `advice`, what else was seen."""

    problem: TrainingProblem
    weights: Array
    subject: str
    advice: list[str] = field(default_factory=list)
    kinked: bool = False


def surface_of(model: Any, X: Any, y: Any, time: Any) -> Surface:
    if isinstance(model, Plant):
        return _of_plant(model, X, y, time)
    if time is not None:
        raise InputError("time is for plants, and this model is not one.")
    if isinstance(model, LaggedModel):
        return _of_lagged(model, X, y)
    inputs, outputs = columns_of(model, X, y)
    classes = getattr(model, "classes", None)
    if isinstance(model, Exportable) and not isinstance(model, Committee | RuleSystem):
        plan = model.blueprint()
        if plan.members[0].delays:
            past, series = next(iter(plan.past), {}), (inputs.encode(X), outputs.encode(y, "y"))
            return _of_sequence(plan.members[0], past, inputs, *series)
    rows = Schema(inputs, outputs, classes).encode(X, y)
    notes = _thin(rows)
    if isinstance(model, Committee):
        surface = _of_committee(model, rows)
    elif isinstance(model, RuleSystem):
        surface = _of_rules(model, rows)
    elif isinstance(model, BasisNetwork):
        terms = model._terms(model.scaling_.apply(rows.x), model.size_)
        problem = TableProblem(_linear(terms.shape[1], 1), terms, rows.y)
        surface = Surface(problem, model.weights_, "the mean squared error by the coefficients")
    elif isinstance(model, IntervalModel):
        surface = _of_band(model, rows)
    else:
        surface = _of_network(model, rows)
    surface.advice += notes
    return surface


def columns_of(model: Any, X: Any, y: Any) -> tuple[Columns, Columns]:
    """What a model reads, and what it is judged against."""
    model = getattr(model, "model_", None) or model
    if isinstance(model, RuleSystem):
        return model.sides
    if isinstance(model, BasisNetwork):
        model.summary()  # Refuses one that is not fitted.
        return model.inputs_, model.outputs_
    if not isinstance(model, Exportable):
        raise InputError(
            f"A {type(model).__name__} has no weights that are trained down an error surface. "
            "To diagnose an energy or a cost of your own, give it as a function, with a point."
        )
    if isinstance(getattr(model, "inputs", None), Columns):
        return model.inputs, model.outputs  # type: ignore[attr-defined]
    plan = model.blueprint()
    return _matching(plan.inputs, X), _matching(plan.outputs, y)


def _matching(names: list[str], values: Any) -> Columns:
    frame = as_frame(values)
    return Columns(names, named=frame is not None and set(names) <= set(frame.columns))


def _thin(rows: Rows) -> list[str]:
    """Keep a sample of a long table, and say what was left out."""
    notes = [f"Rows left out for missing values: {rows.n_dropped}."] if rows.n_dropped else []
    if len(rows.x) > SAMPLE_ROWS:
        notes.append(f"A sample of {SAMPLE_ROWS:,} of the {len(rows.x):,} rows was used.")
        chosen = np.random.default_rng(0).choice(len(rows.x), SAMPLE_ROWS, replace=False)
        rows.x, rows.y = rows.x[chosen], rows.y[chosen]
    return notes


def _on_inputs(x: Array, seen: Array | None, columns: Columns) -> list[str]:
    """Without `seen`, the model standardises its inputs."""
    complete = ~np.isnan(x).any(axis=1)
    if not x.shape[1] or complete.sum() < 2:
        return []
    seen = Scaling.standard(x).apply(x) if seen is None else seen
    return on_inputs(x[complete], seen[complete], columns.features, columns.owners)


def _linear(n_inputs: int, n_outputs: int) -> Network:
    check_model_size(n_inputs * n_outputs)
    wiring = Wiring(n_inputs)
    return wiring.network(wiring.sum([INPUT], n_outputs, bias=False))


def _of_committee(model: Committee, rows: Rows) -> Surface:
    network = model.members[int(model.shares.argmax())]
    features, is_classifier = model.front(rows.x), hasattr(model, "classes")
    targets = model.scaling.apply(rows.y) - model.offset(rows.x)
    unit = np.mean(model.scaling.spread**2, keepdims=True)
    unit *= targets.shape[1] if is_classifier else 1  # A mean over rows, and not over classes.
    problem = TableProblem(network, features, targets, unit, entropy=is_classifier)
    subject = "twice the mean cross-entropy" if is_classifier else "the mean squared error"
    if len(model.members) > 1:
        subject += f" of the heaviest of {len(model.members)} members, without its weight decay,"
    advice = idle_units(network, features) + _on_inputs(rows.x, None, rows.inputs)
    subject += " by the weights"
    return Surface(problem, network.weights, subject, advice, has_corners(network))


def _of_network(model: Any, rows: Rows) -> Surface:
    network, targets, subject = model.blueprint().members[0], rows.y, "the mean squared error"
    if getattr(model, "classes", None) is not None:
        targets, subject = with_complement(targets), f"{subject} of the class scores"
    advice = idle_units(network, rows.x)
    advice += _on_inputs(rows.x, first_inputs(network, rows.x), rows.inputs)
    problem, subject = TableProblem(network, rows.x, targets), f"{subject} by the weights"
    return Surface(problem, network.weights, subject, advice, has_corners(network))


def _of_band(model: IntervalModel, rows: Rows) -> Surface:
    """A band is many networks in one graph, and each ends in a layer of y's width."""
    network, width, edge = model.network, rows.y.shape[1], np.full(rows.y.shape, np.nan)
    ends = [network.spans[i].stop for i in layers_of(network) if network.nodes[i].size == width]
    acts = np.count_nonzero(network.jacobian_t(rows.x[:32])[width : 2 * width], axis=(0, 2))
    free = max((np.arange(*span) for span in pairwise([0, *ends])), key=lambda p: acts[p].sum())
    problem = TableProblem(network, rows.x, np.hstack([edge, rows.y, edge]))
    part = _Part(problem, problem.gradient, network.weights, free, 1.0)
    subject = "the mean squared error of the band's centre by the weights of its largest network"
    return Surface(part, part.whole[free], subject, _on_inputs(rows.x, None, rows.inputs))


def _of_sequence(
    network: Network, past: dict[int, Array], inputs: Columns, u: Array, y: Array
) -> Surface:
    check_same_length(X=u, y=y)
    lines = {node: line[None] for node, line in past.items()}
    problem = SequenceProblem(network, u[None], y[None], past=lines)
    advice = _on_inputs(u, first_inputs(network, u), inputs)
    subject = "the mean squared error of a run through the rows, by the weights"
    return Surface(problem, network.weights, subject, advice, has_corners(network))


@dataclass
class _Part:
    """A problem with all but its `free` weights held at `whole`, and its loss times `unit`.

    `slope` gives the whole problem's loss and Jᵀr, without the cost of JᵀJ.
    """

    problem: Problem
    slope: Callable[[Array], tuple[float, Array]]
    whole: Array
    free: Array
    unit: float

    def __post_init__(self) -> None:
        self.count = self.problem.count / self.unit

    def filled(self, weights: Array) -> Array:
        whole = self.whole.copy()
        whole[self.free] = weights
        return whole

    def loss(self, weights: Array) -> float:
        return self.problem.loss(self.filled(weights))

    def gradient(self, weights: Array) -> tuple[float, Array]:
        loss, gradient = self.slope(self.filled(weights))
        return loss, gradient[self.free]

    def linearise(self, weights: Array, rough: bool = False) -> Linearisation:
        here = self.problem.linearise(self.filled(weights))

        def try_weights(moved: Array) -> Trial:
            trial = here.try_weights(self.filled(moved))
            return Trial(trial.loss, lambda: trial.pull()[self.free])

        gram = Gram(here.curvature.matrix()[np.ix_(self.free, self.free)])
        return Linearisation(here.loss, here.gradient[self.free], gram, try_weights)


class _Slopes(FreeRun):
    """A free run that leaves out JᵀJ."""

    def gradient(self, weights: Array) -> tuple[float, Array]:
        here = self.linearise(weights)
        return here.loss, here.gradient

    def _gram(self, *args: Any, **named: Any) -> Gram:
        return Gram(np.empty((0, 0)))


def _of_plant(plant: Plant, u: Any, y: Any, time: Any) -> Surface:
    records = read_records(
        u if plant.inputs.names else None, y, time, plant.dt, (plant.inputs, plant.outputs)
    )
    member, model = plant.members[0], plant.members[0].model
    outputs = [plant.output_scaling.apply(each) for each in records.y]
    taps = [
        plant.tapped(plant.input_scaling.apply(given), measured)
        for given, measured in zip(records.u, outputs, strict=True)
    ]
    samples = Samples.of(taps, outputs)
    if plant.one_step:
        samples = opened_samples(samples, model.order)
        model, starts = model.opened(), np.empty((1, 0))
    else:
        firsts = [each[: start_rows(each)] for each in outputs]
        starts = np.array([plant.starts(*pair)[0] for pair in zip(taps, firsts, strict=True)])
    even = np.ones(model.n_outputs)
    run, slopes = FreeRun(model, samples, even), _Slopes(model, samples, even)
    whole, free = run.pack(model, starts), np.arange(len(run.free))
    part = _Part(run, slopes.gradient, whole, free, float(np.mean(plant.output_scaling.spread**2)))
    subject = f"the mean squared {'one-step' if member.one_step else 'free-run'} error"
    if len(plant.members) > 1:
        subject += f" of the first of {len(plant.members)} members"
    advice = _on_inputs(np.concatenate(records.u), None, plant.inputs) + records.notes
    if model.n_states > 1 and not model.narx:
        advice.insert(0, "States can be mixed without changing the outputs, which is harmless.")
    return Surface(part, whole[free], f"{subject} by the weights", advice)


def _of_lagged(model: LaggedModel, u: Any, y: Any) -> Surface:
    inputs, outputs = model.inputs.encode(u, "u"), model.outputs.encode(y, "y")
    check_same_length(u=inputs, y=outputs)
    unknown = np.full(len(model.rest), np.nan)
    past = through_taps(np.hstack([outputs, inputs]), np.array(model.taps), unknown)
    rows = complete_rows(past, outputs, inputs=model.system.sides[0])
    _thin(rows)
    return _of_rules(model.system, rows)


def _of_rules(model: RuleSystem, rows: Rows) -> Surface:
    advice = _on_inputs(rows.x, None, rows.inputs)
    if isinstance(model, Anfis):
        part = _of_anfis(model, rows)
        subject = "the mean squared error by the sets and conclusions"
        return Surface(part, part.whole[part.free], subject, advice)
    _, owners = np.unique(model.premises, axis=0, return_inverse=True)
    network = _linear(int(owners.max()) + 1, len(model.outputs))
    with np.errstate(all="ignore"):
        strengths = model._inference.strengths(np.ascontiguousarray(rows.x.T))
    shares = np.zeros((network.n_inputs, len(rows.x)))
    np.add.at(shares, owners.ravel(), strengths)
    shares /= np.maximum(shares.sum(axis=0), 1e-300)
    if unused := int(np.sum(~shares.any(axis=1))):
        advice.insert(0, f"Premises that fire on none of these rows: {unused} of {len(shares)}.")
    problem = TableProblem(network, shares.T, rows.y - model.infer(rows.x)[0])
    subject = (
        "the mean squared error by a shift of each premise's conclusion, which counts by the "
        "premise's share of the firing; the sets are held"
    )
    return Surface(problem, network.weights, subject, advice)


def _of_anfis(model: Anfis, rows: Rows) -> _Part:
    """The rules as they were trained: on standardised rows."""
    inputs, centre = Scaling.standard(rows.x), rows.y.mean(axis=0)
    unit = float(np.mean(Scaling.standard(rows.y).spread ** 2))
    sets = [(i, shape) for i, each in enumerate(model.inputs) for shape in each.terms.values()]
    owners, kind = np.array([i for i, _ in sets], int), sets[0][1].kind if sets else "bell"
    numbers = np.array([s.parameters for _, s in sets]).reshape(len(sets), 2 + (kind == "bell")).T
    centres = (numbers[0] - inputs.centre[owners]) / inputs.spread[owners]
    widths = numbers[1] / inputs.spread[owners] * (1 if kind == "bell" else SIGMAS_TO_HALF)
    planes = np.array([[s.parameters for s in each.terms.values()] for each in model.outputs])
    order = int(planes.shape[2] > 1)
    if order:
        planes[:, :, -1] += planes[:, :, :-1] @ inputs.centre
        planes[:, :, :-1] *= inputs.spread
    planes[:, :, -1] -= centre[:, None]
    layout = Sugeno(Structure(owners, centres, widths, model.premises), kind, order)
    shared = np.append(np.zeros(2 * len(sets)), np.log(numbers[2:] / BELL_SLOPE))
    # The conclusion that all rules have in common only repeats their own, so it is held at zero.
    own = np.concatenate([np.full_like(planes[:, :1], np.nan), planes / unit**0.5], axis=1)
    whole = np.append(shared, own)
    x, y = inputs.apply(rows.x).T, (rows.y - centre).T / unit**0.5
    problem = RuleProblem(layout, x, y)

    def slope(weights: Array) -> tuple[float, Array]:
        loss, gradient = 0.0, np.zeros(len(weights))
        for block, targets in problem.blocks:
            here = layout(weights, block)
            loss += sum_of_squares(here.outputs - targets)
            for k, touched in enumerate(problem.touched):
                gradient[touched] += here.slopes(k) @ (here.outputs[k] - targets[k])
        return loss, gradient

    return _Part(problem, slope, np.nan_to_num(whole), np.flatnonzero(~np.isnan(whole)), unit)
