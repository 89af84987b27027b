"""Running and training a MATLAB network on a whole series, which `preparets` lines up."""

from ravine import matlab as m


def run_on(net, x, y):
    """The first output, at each step after those that fill the delays."""
    return m.cell2mat(net(*m.preparets(net, x, {}, y)[:3]))[0]


def trained_on(net, x, y):
    Xs, Xi, Ai, Ts = m.preparets(net, x, {}, y)
    return m.train(net, Xs, Ts, Xi, Ai)
