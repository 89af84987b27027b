import numpy as np
import pytest
from series import trained_on

from ravine import matlab as m


@pytest.fixture(autouse=True)
def fresh_stream():
    m.rng(0)


@pytest.fixture
def table(rng):
    """Three inputs in unlike units, and two noisy targets."""
    x = rng.uniform(-1, 1, (3, 120))
    t = np.array([30 * np.sin(2 * x[0]) * x[1] + 50, x[2] ** 2]) + 0.02 * rng.normal(size=(2, 120))
    return x * [[1], [100], [0.01]] + [[0], [300], [0]], t


@pytest.fixture
def plant(rng):
    """Two inputs and one output, as cell arrays of 150 steps."""
    u, y = rng.uniform(0, 4, (2, 150)), np.full(150, 10.0)
    for k in range(2, 150):
        y[k] = 0.6 * y[k - 1] - 0.1 * y[k - 2] + 3 * np.tanh(u[0, k - 1] - 2) + u[1, k - 2] + 3
    return m.con2seq(u), m.con2seq(y)


@pytest.fixture
def narx(plant):
    net = m.narxnet([1, 2], [1, 2], 4)
    net.trainParam.epochs = 60
    return trained_on(net, *plant)[0]
