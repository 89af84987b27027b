"""Where an ANFIS's sets and rules come from: a grid, clusters, or genetic search."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ravine.core.arrays import Array
from ravine.core.budget import Budget
from ravine.fuzzy.fitted import Table, full_grid, with_ones
from ravine.fuzzy.training import Pass, ridge_score
from ravine.maps import k_means
from ravine.optimize.genetic import RealGenes, genetic_search

SIGMAS_TO_HALF = (2 * np.log(2)) ** 0.5  # A Gaussian is ½ at this many standard deviations.
BELL_SLOPE = 2.0
GENETIC_SETS = (2, 5)
POPULATION = 30
CLUSTERED_ROWS = 10_000


@dataclass
class Structure:
    """Sets on scaled inputs, each ½ at `widths` from its centre, and the rules that use them.

    `owners` gives each set's input, in rising order. `premises` is as in `RuleSystem`.
    """

    owners: Array
    centres: Array
    widths: Array
    premises: Array

    def incidence(self) -> Array:
        """1 where a rule (row) uses a set (column)."""
        rules, inputs = np.nonzero(self.premises)
        sets = np.searchsorted(self.owners, inputs) + self.premises[rules, inputs] - 1
        found = np.zeros((len(self.premises), len(self.owners)))
        found[rules, sets] = 1
        return found


class Sugeno:
    """Normalised products of memberships, weighing a conclusion for each rule.

    All weights are departures, so that decay pulls towards a plane over the first sets. Shared:
    the sets' centres, log widths and, for bells, log slopes. For each output: the conclusion that
    all rules have in common, then each rule's own.
    """

    def __init__(self, structure: Structure, shape: str, order: int) -> None:
        self.structure, self.incidence = structure, structure.incidence()
        self.is_bell, self.order = shape == "bell", order
        self.n_factors = 1 + order * structure.premises.shape[1]
        self.n_shared = len(structure.owners) * (2 + self.is_bell)
        self.n_own = (len(structure.premises) + 1) * self.n_factors

    def groups(self, n_outputs: int) -> Array:
        own = np.arange(n_outputs * self.n_factors).reshape(n_outputs, 1, -1) + 1
        own = own.repeat(len(self.incidence) + 1, axis=1)
        own[:, 0] = -1
        return np.r_[np.zeros(self.n_shared, int), own.ravel()]

    def sets(self, weights: Array) -> tuple[Array, Array, Array]:
        """Centres, half widths and bells' slopes."""
        first = self.structure
        moves, stretches, *rest = weights[: self.n_shared].reshape(2 + self.is_bell, -1)
        slopes = BELL_SLOPE * np.exp(rest[0] if rest else 0 * moves)
        return first.centres + moves * first.widths, first.widths * np.exp(stretches), slopes

    def conclusions(self, weights: Array) -> Array:
        """(outputs, rules, factors), with the constant last."""
        own = weights[self.n_shared :].reshape(-1, len(self.incidence) + 1, self.n_factors)
        return own[:, :1] + own[:, 1:]

    def __call__(self, weights: Array, x: Array) -> Pass:
        centres, widths, slopes = (each[:, None] for each in self.sets(weights))
        z = (x[self.structure.owners] - centres) / widths
        squares = z * z + 1e-100
        if self.is_bell:
            exponents = slopes * np.log(squares)
            powers = np.exp(np.minimum(exponents, 600))
            logarithms = -np.log(1 + powers)
        else:
            logarithms = -np.log(2) * squares
        shares = self.incidence @ logarithms
        shares = np.exp(np.maximum(shares - shares.max(axis=0), -150))
        shares /= shares.sum(axis=0)
        factors = with_ones(x[: self.n_factors - 1])
        answers = self.conclusions(weights) @ factors
        outputs = np.einsum("krn,rn->kn", answers, shares)

        def by_weights(k: int) -> Array:
            found = np.empty((self.n_shared + self.n_own, x.shape[1]))
            by_sets = found[: self.n_shared].reshape(2 + self.is_bell, *z.shape)
            fall = self.incidence.T @ (shares * (answers[k] - outputs[k]))
            if self.is_bell:
                fall *= powers / (1 + powers)
                by_sets[2] = -fall * exponents
            by_sets[1] = fall * (2 * slopes if self.is_bell else -2 * logarithms)
            by_sets[0] = by_sets[1] * (z / squares) * (self.structure.widths[:, None] / widths)
            by_rules = found[self.n_shared :].reshape(-1, *factors.shape)
            by_rules[0] = factors
            np.multiply(shares[:, None], factors, out=by_rules[1:])
            return found

        return Pass(outputs, by_weights)


def _on_grid(counts: list[int], premises: Array) -> Structure:
    """Evenly spaced sets that cross at ½. Those that no rule uses are dropped."""
    sets, numbered = [], np.zeros(premises.shape, np.int64)
    for i, (count, terms) in enumerate(zip(counts, premises.T, strict=True)):
        used = np.unique(terms[terms > 0])
        numbered[:, i] = np.searchsorted(used, terms, side="right")
        sets += [(i, (2 * term - 1 - count) / (count - 1), 1 / (count - 1)) for term in used]
    owners, centres, widths = np.reshape(sets, (-1, 3)).T
    return Structure(owners.astype(int), centres, widths, numbered)


def grid(counts: list[int]) -> Structure:
    return _on_grid(counts, full_grid(counts))


def inset(structure: Structure, counts: list[int]) -> Structure:
    """A grid whose outer sets lie half a step inside the range, and not on its ends."""
    factors = 1 - 1 / np.array(counts)[structure.owners]
    return replace(
        structure, centres=structure.centres * factors, widths=structure.widths * factors
    )


def clusters(table: Table, n_rules: int, rng: np.random.Generator) -> Structure:
    """A rule for each k-means cluster of inputs and outputs together, with sets of its own."""
    used = np.flatnonzero(table.distinct > 1)
    (x, y), spread = table.sample(rng, CLUSTERED_ROWS), table.x[used].std(axis=1)
    joint = np.vstack([x[used] / spread[:, None], y]).T
    centres = np.unique(k_means(joint, n_rules, seed=rng, max_steps=20), axis=0)
    centres = centres[:, : len(used)].T * spread[:, None]
    # Distances grow with the number of inputs, and rules must still overlap.
    widths = spread * len(used) ** 0.5 * 1.5 / centres.shape[1] ** (1 / max(len(used), 1))
    premises = np.zeros((centres.shape[1], len(table.x)), np.int64)
    premises[:, used] = centres.argsort(axis=1).argsort(axis=1).T + 1
    return Structure(
        used.repeat(len(premises)), np.sort(centres).ravel(), widths.repeat(len(premises)), premises
    )


def genetic(
    table: Table,
    most_rules: int,
    shape: str,
    order: int,
    generations: int,
    rng: np.random.Generator,
    budget: Budget,
) -> Structure:
    """The sets and rules whose conclusions, fitted by ridge regression, should predict best.

    A chromosome has a gene for the number of sets on each input, and one for whether premises
    may use it. Then each rule has a gene that switches it on, and for each input one that points
    at a set or at none. A pointer keeps its place in the range when the number of sets changes.
    """
    (x, y), n_inputs = table.sample(rng), len(table.x)
    common = with_ones(x[: order * n_inputs])
    y = y - np.linalg.lstsq(common.T, y.T)[0].T @ common
    fewest, most = GENETIC_SETS

    def decoded(genes: Array) -> tuple[tuple[int, ...], tuple[tuple[int, ...], ...]]:
        (sizes, allowed), slots = genes[: 2 * n_inputs].reshape(2, -1), genes[2 * n_inputs :]
        slots = slots.reshape(most_rules, -1)
        counts = np.minimum(fewest + (sizes * (most + 1 - fewest)).astype(int), table.distinct)
        pointers = 1.5 * slots[slots[:, 0] >= min(0.5, slots[:, 0].max()), 1:] - 0.5
        is_open = (allowed > 1 - min(3 / n_inputs, 0.75)) & (counts > 1)
        premises = np.ceil(np.maximum(pointers, 0) * counts).astype(int) * is_open
        rules = tuple(sorted(set(map(tuple, premises.tolist()))))
        return tuple(np.where(premises.any(axis=0), counts, 1).tolist()), rules

    @cache
    def score(counts: tuple[int, ...], rules: tuple[tuple[int, ...], ...]) -> float:
        layout = Sugeno(_on_grid(list(counts), np.array(rules)), shape, order)
        design = layout(np.zeros(layout.n_shared + layout.n_own), x).slopes(0)[layout.n_shared :]
        return ridge_score(design[layout.n_factors :], y, len(rules) + layout.n_shared // 2)

    size = 2 * n_inputs + most_rules * (n_inputs + 1)
    genes = RealGenes(
        np.zeros(size), np.full(size, 1 - 1e-9), mutation=min(6 / size, 0.2), spread=0.35
    )
    best = genetic_search(
        lambda chromosome: np.inf if budget.spent() else score(*decoded(chromosome)), genes,
        population=POPULATION, generations=generations, seed=rng, budget=budget,
    )  # fmt: skip
    counts, rules = decoded(best.weights)
    return _on_grid(list(counts), np.array(rules))
