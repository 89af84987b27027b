"""Adaptive filters beside padasip, the perceptron beside scikit-learn's, and RBF networks."""

from functools import partial

import numpy as np
from cases.learning import refitting_growth, waves
from harness import parser, print_table, run_peer, seconds
from sklearn import linear_model
from sklearn.svm import SVR
from tables import SETS, rmse, splits, standardised, timed

from ravine import classical

FILTERS = {
    "LMS": ("FilterLMS", 0.005, {"rate": 0.005}),
    "normalised LMS": ("FilterNLMS", 0.5, {"method": "nlms", "rate": 0.5}),
    "RLS": ("FilterRLS", 0.999, {"forgetting": 0.999}),
}


def filters(arguments):
    rng, rows = np.random.default_rng(0), []
    for taps in (4, 16, 64):
        x = rng.normal(size=(20_000, taps))
        y = x @ rng.normal(size=taps) + rng.normal(0, 0.1, len(x))
        for name, (theirs, mu, settings) in FILTERS.items():
            model = classical.Adaline(bias=False, **settings)
            own = seconds(partial(model.fit, x, y))
            request = {"filter": theirs, "mu": mu, "x": x.tolist(), "y": y.tolist()}
            peer = run_peer(arguments.peers, "learning.py", request)
            apart = np.abs(model.weights_[0] - peer["weights"]).max()
            times = [1e3 * own, 1e3 * peer["seconds"], peer["seconds"] / own]
            own = seconds(partial(row_by_row, model, x, y))
            peer = run_peer(arguments.peers, "learning.py", request | {"singly": True})
            singly = [1e6 * each / len(x) for each in (own, peer["seconds"])]
            rows.append([name, taps, *times, f"{apart:.0e}", *singly])
    header = ["Rule", "Weights", "ms", "padasip ms", "Times faster", "Weights differ by"]
    print_table([*header, "µs for a single row", "padasip µs"], rows)


def row_by_row(model, x, y):
    for row, target in zip(x, y, strict=True):
        model.partial_fit(row, target)


def perceptron(arguments):
    """Labels are noisy, so that both run all 20 epochs. Accuracy is on as many new rows."""
    rng, rows = np.random.default_rng(0), []
    for count, width, classes in [(200, 5, 2), (20_000, 20, 2), (20_000, 20, 10), (10_000, 200, 2)]:
        x = rng.normal(size=(2 * count, width))
        scores = x @ rng.normal(size=(width, classes)) / width**0.5
        y = (scores + rng.normal(0, 0.2, scores.shape)).argmax(axis=1)
        models = classical.Perceptron(epochs=20), linear_model.Perceptron(max_iter=20, tol=None)
        own, peer = (seconds(partial(model.fit, x[:count], y[:count])) for model in models)
        right = [f"{np.mean(model.predict(x[count:]) == y[count:]):.1%}" for model in models]
        rows.append([f"{count:,} × {width}", classes, 1e3 * own, 1e3 * peer, peer / own, *right])
    header = [
        "Rows × inputs",
        "Classes",
        "ms",
        "scikit-learn ms",
        "Times faster",
        "Right",
        "Theirs",
    ]
    print_table(header, rows)


def growth(arguments):
    x, y = waves(5000, np.random.default_rng(0))
    job = partial(classical.fit_rbf, x, y, spread=0.5, centres=200)
    own, (error, peer) = seconds(job), timed(refitting_growth, x, y, 0.5, 200)
    print_table(
        ["Seconds", "Refitting", "Times faster", "Training MSE", "Refitting's"],
        [[own, peer, peer / own, rmse(job(), x, y) ** 2, error]],
    )


def accuracy(arguments):
    """The defaults, on the first five standard splits."""
    fits = classical.fit_rbf, classical.fit_grnn, lambda x, y: standardised(SVR()).fit(x, y)
    rows = []
    for name in SETS:
        parts = splits(arguments.data / f"uci_{name}", 5, False)
        errors = [[rmse(fit(*train), *test) for fit in fits] for train, test in parts]
        rows.append([name, *np.mean(errors, axis=0)])
    print_table(["Set", "RBF", "GRNN", "SVR"], rows)


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    for part in (filters, perceptron, growth, accuracy):
        if not arguments.only or part.__name__ in arguments.only:
            part(arguments)
