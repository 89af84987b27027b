"""The default fit on tables of awkward shapes: its error for its time, beside one MLP's."""

import warnings

import numpy as np
from cases.fitting import table
from harness import parser, print_table
from sklearn.neural_network import MLPClassifier, MLPRegressor
from tables import timed

import ravine

NEW_ROWS, DRAWS = 1000, 5
SHAPES = {  # inputs, outputs, whether the largest output is a label
    "6 columns": (6, 1, False),
    "200 columns": (200, 1, False),
    "20 outputs": (6, 20, False),
    "10 classes, 40 columns": (40, 10, True),
}


def scores(rng, n_rows, n_inputs, n_outputs, labels):
    x, y = table(rng, n_rows + NEW_ROWS, n_inputs, n_outputs)
    y = y.argmax(axis=1).astype(str) if labels else y
    train = x[:n_rows], y[:n_rows]

    def scored(job, **settings):
        model, seconds = timed(job, *train, **settings)
        answers, truth = model.predict(x[n_rows:]), y[n_rows:]
        error = np.mean(answers != truth) if labels else np.sqrt(np.mean((answers - truth) ** 2))
        return [error, seconds]

    peer = scored((MLPClassifier if labels else MLPRegressor)(max_iter=2000, random_state=0).fit)
    return [*peer, *scored(ravine.fit), *scored(ravine.fit, time_limit=peer[1] / 10)]


def main():
    options = parser(__doc__)
    options.add_argument("--seed", type=int, default=270104)
    rng = np.random.default_rng(options.parse_args().seed)
    warnings.simplefilter("ignore")
    scores(rng, 100, 40, 3, True)  # Loads the compiled code.
    rows = [
        [name, n_rows, *np.mean([scores(rng, n_rows, *shape) for _ in range(DRAWS)], axis=0)]
        for name, shape in SHAPES.items()
        for n_rows in (100, 1000)
    ]
    header = ["MLP error", "Seconds", "Ravine's error", "Seconds", "Hurried error", "Seconds"]
    print_table(["Table", "Rows", *header], rows)


if __name__ == "__main__":
    main()
