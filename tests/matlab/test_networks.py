import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from series import run_on

from ravine import InputError
from ravine import matlab as m


def scaled(x):
    low, high = x.min(axis=1, keepdims=True), x.max(axis=1, keepdims=True)
    return 2 * (x - low) / (high - low) - 1


def test_sim_by_the_definition(table):
    x, t = table
    net = m.configure(
        m.cascadeforwardnet(4), np.vstack([x[:1] * 0, x]), np.vstack([t, t[:1] * 0 + 7])
    )
    hidden = np.tanh(net.IW[0, 0] @ scaled(x) + net.b[0])
    last = net.IW[1][0] @ scaled(x) + net.LW[1, 0] @ hidden + net.b[1]
    y = net(np.vstack([x[:1], x]))
    assert_allclose(y[:2], (last + 1) / 2 * np.ptp(t, axis=1)[:, None] + t.min(axis=1)[:, None])
    assert (y[2] == 7).all()
    assert_allclose(net([0, *x[:, 5]]), y[:, 5:6])


def test_the_stream_is_matlabs():
    assert_allclose(m.rand(2), [[0.8147, 0.1270], [0.9058, 0.9134]], atol=5e-5)
    m.rng("default")
    draws = 2 * np.random.RandomState(5489).rand(29) - 1
    net = m.newff([[0, 4], [-1, 1]], [3, 1], [" tansig ", m.purelin])
    rows = draws[:6].reshape(2, 3).T
    rows = 1.4 * 3**0.5 * rows / np.linalg.norm(rows, axis=1, keepdims=True)
    assert_allclose(net.IW[0, 0], rows * [0.5, 1])
    assert_allclose(net.b[0].ravel(), 1.4 * 3**0.5 * np.sign(rows[:, 0]) * [-1, 0, 1] - rows[:, 0])
    assert_allclose(m.getwb(net)[-4:, 0], [draws[9], *draws[6:9]])
    assert_array_equal(m.dividerand(19)[2], np.sort(np.argsort(draws[10:])[-3:]) + 1)


def test_divisions():
    assert [each.tolist() for each in m.divideblock(10, 2, 1, 1)] == [
        [1, 2, 3, 4],
        [5, 6, 7],
        [8, 9, 10],
    ]
    parts = m.divideint(100)
    assert sorted(np.concatenate(parts)) == list(range(1, 101))
    assert len(parts[1]) == 15 and np.diff(parts[1]).max() <= 7
    with pytest.raises(InputError, match="from 1 up"):
        m.divideind(10, range(5))


def test_fields_follow_matlab(table):
    net = m.fitnet()
    net.trainparam.epochs, net.trainParam.lr = 7, 0.1
    assert net.trainParam.epochs == 7
    net.trainFcn = "trainscg"
    net.trainParam.lambda_ = 1e-6
    assert (net.trainParam.epochs, net.trainParam["lambda"]) == (1000, 1e-6)
    net = m.configure(net, *table)
    assert net.inputs[0].processFcns == ["mapminmax"]
    net.layers[0].size = 3
    net.inputs[0].processFcns = ["mapstd"]
    assert len(m.getwb(net)) == net.numWeightElements == 3 * 4 + 2 * 4
    assert_allclose(net.inputs[0].processSettings[0].xstd.ravel(), table[0].std(axis=1, ddof=1))
    for twin in (copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
        assert_array_equal(twin(table[0]), net(table[0]))
    assert "trainscg" in repr(net)


def test_getwb_and_setwb():
    net = m.setwb(m.newff([[0, 1], [0, 1]], [2, 1]), np.arange(9))
    assert net.IW[0, 0].tolist() == [[2, 4], [3, 5]]
    assert (net.b[1].item(), net.LW[1, 0].tolist()) == (6, [[7, 8]])
    assert_array_equal(m.getwb(net).ravel(), np.arange(9))


def test_missing_inputs(table):
    x, t = table
    x[1, 4] = np.nan
    assert np.isnan(m.configure(m.fitnet(2), x, t)(x)).any(axis=0).nonzero()[0].tolist() == [4]
    net = m.newff(x, t, 2)
    assert net.IW[0, 0].shape == (2, 4)
    assert np.isfinite(net(x)).all()
    with pytest.raises(InputError, match="fixunknowns"):
        m.to_model(net)


def test_scaling_functions(table):
    x, t = table
    y, ps = m.mapminmax(x, 0, 1)
    assert_allclose(y, (scaled(x) + 1) / 2, atol=1e-14)
    assert_allclose(m.mapminmax("reverse", y, ps), x)
    assert_allclose(m.mapminmax("apply", x[:, 3], ps), y[:, 3:4])
    y, ps = m.mapstd(x)
    assert_allclose([y.mean(axis=1), y.std(axis=1, ddof=1)], [[0] * 3, [1] * 3], atol=1e-12)
    pn, low, high, tn, *ends = m.premnmx(x, t)
    assert_allclose(m.tramnmx(x, low, high), pn)
    assert_allclose(m.postmnmx(tn, *ends), t)
    assert_array_equal(m.minmax(x), np.hstack([low, high]))
    with pytest.raises(InputError, match="seem to be rows"):
        m.mapstd("apply", x.T, ps)


def test_cell_arrays():
    x = np.arange(6.0).reshape(2, 3)
    sequence = m.con2seq(x)
    assert sequence.shape == (1, 3) and sequence[0, 1].tolist() == [[1], [4]]
    for same in (m.num2cell(x), m.tonndata(x.T, False), list(sequence[0]), m.seq2con(sequence)):
        assert_array_equal(m.cell2mat(same), x)
    assert_array_equal(m.cell2mat(m.gsubtract(sequence, 1)), x - 1)
    both = m.catsamples(sequence, sequence[:, :2], "pad")
    assert_array_equal(both[0, 2], [[2, np.nan], [5, np.nan]])
    assert m.vec2ind(m.ind2vec([1, 3, 2])).tolist() == [1, 3, 2]


def test_narx_by_the_definition(plant):
    u, y = map(m.cell2mat, plant)
    net = m.narxnet([0, 3], [1, 2], 3)
    net.inputs[0].processFcns = net.inputs[1].processFcns = []
    Xs, Xi, Ai, Ts = m.preparets(net, plant[0], {}, plant[1])
    net = m.configure(net, Xs, Ts)

    def step(k, y):
        total = net.IW[0, 0] @ [*u[:, k], *u[:, k - 3]] + net.IW[0, 1] @ [y[k - 1], y[k - 2]]
        return (net.LW[1, 0] @ np.tanh(total + net.b[0].ravel()) + net.b[1]).item()

    assert_allclose(m.cell2mat(net(Xs, Xi, Ai))[0], [step(k, y[0]) for k in range(3, 150)])
    free = list(y[0, :3])
    for k in range(3, 150):
        free.append(step(k, free))
    assert_allclose(run_on(m.closeloop(net), u, y), free[3:])


def test_states_carry_over_between_calls_and_loops(narx, plant):
    Xs, Xi, Ai, Ts = m.preparets(narx, plant[0], {}, plant[1])
    _, Xf, Af = narx(Xs[:, :50], Xi, Ai, nargout=3)
    closed, Xic, Aic = m.closeloop(narx, Xf, Af)
    whole = closed(Xs[:1, 50:], Xic, Aic)
    assert m.perform(closed, Ts[:, 50:], whole) < 1e-3
    _, Xf2, Af2 = closed(Xs[:1, 50:51], Xic, Aic, nargout=3)
    assert_allclose(m.cell2mat(closed(Xs[:1, 51:], Xf2, Af2)), m.cell2mat(whole)[:, 1:])
    opened, Xio, Aio = m.openloop(closed, Xic, Aic)
    assert_allclose(m.cell2mat(opened(Xs[:, 50:], Xio, Aio)), m.cell2mat(narx(Xs[:, 50:], Xf)))


def test_removedelay_answers_one_step_earlier(narx, plant):
    early = m.removedelay(narx)
    Xs, Xi, Ai, Ts = m.preparets(early, plant[0], {}, plant[1])
    assert_allclose(m.cell2mat(early(Xs, Xi, Ai))[0, :-1], run_on(narx, *plant))
    assert_array_equal(m.cell2mat(Ts)[0], [*m.cell2mat(plant[1])[0, 2:], np.nan])
    with pytest.raises(InputError, match="no delay"):
        m.removedelay(early)


def test_a_loop_closed_from_the_start_trains_on_padded_experiments(plant):
    X, T = (m.catsamples(each[:, :90], each[:, 90:], "pad") for each in plant)
    net = m.narxnet([1, 2], [1, 2], 3, "closed")
    Xs, Xi, Ai, Ts = m.preparets(net, X, {}, T)
    net.trainParam.epochs = 100
    net, tr = m.train(net, Xs, Ts, Xi, Ai)
    assert m.perform(net, Ts, net(Xs, Xi, Ai)) < tr.perf[0] / 100
    assert m.perform(net, m.gmultiply(Ts, tr.testMask), net(Xs, Xi, Ai)) == pytest.approx(
        tr.best_tperf
    )
    assert_allclose(net(*m.preparets(net, X, {}, T)[:3])[0, 0], net(Xs, Xi, Ai)[0, 0])


def test_narnet_forecasts():
    y = 5 + np.sin(0.3 * np.arange(220))
    net = m.narnet([1, 2], 3)
    Xs, Xi, Ai, Ts = m.preparets(net, {}, {}, m.con2seq(y[:200]))
    net, _ = m.train(net, Xs, Ts, Xi, Ai)
    closed, Xi, Ai = m.closeloop(net, *net(Xs, Xi, Ai, nargout=3)[1:])
    assert_allclose(m.cell2mat(closed(m.cell(0, 20), Xi, Ai))[0], y[200:], atol=0.02)
    assert_allclose(m.to_model(closed).predict(220, y0=y[:200]), y, atol=0.02)


def test_elman_and_time_delay_networks_remember(rng):
    u = rng.uniform(-1, 1, 120)
    X, T = m.con2seq(u), m.con2seq(np.append(0, u[:-1]))
    elman = m.newelm([-1, 1], [4, 1], ["tansig", "purelin"], "trainlm")
    elman.trainParam.epochs = 40
    assert m.train(elman, X, T)[1].best_perf < 1e-3
    Xs, Xi, Ai, Ts = m.preparets(net := m.timedelaynet([1, 2], 2), X, T)
    assert m.train(net, Xs, Ts, Xi, Ai)[1].best_tperf < 1e-3
    with pytest.warns(UserWarning, match="separate samples"):
        m.train(net, u, u)


def test_a_custom_network_with_two_inputs_and_outputs():
    net = m.network(2, 2, [0, 1], [[0, 1], [1, 0]], [[0, 1], [0, 0]], [1, 1])
    for each in (*net.inputs, *net.layers):
        each.size = 1
    net.IW[0, 1], net.IW[1, 0], net.LW[0, 1], net.b[1] = 2, 3, 10, 1
    assert net([[1, 2], [5, 6]]).tolist() == [[50, 82], [4, 7]]


def test_braces_around_names_are_refused_since_a_set_has_no_order(table):
    x, t = table
    for arguments in (m.minmax(x), [3, 2]), (x, t, 3):
        with pytest.raises(InputError, match="is a set"):
            m.newff(*arguments, {"logsig", "purelin"})
    with pytest.raises(InputError, match="is a set"):
        m.newlin([-1, 1], 1)({1, 2, 3})


def test_the_only_input_and_output_have_the_names_of_generated_scripts(narx):
    net = m.fitnet([3, 3])
    net.input.processFcns = net.Output.processFcns = ["mapstd"]
    assert net.inputs[0].processFcns == net.outputs[2].processFcns == ["mapstd"]
    with pytest.raises(InputError, match="has 2 inputs"):
        _ = narx.input


def test_weights_given_before_the_sizes_are_where_training_starts(table):
    net = m.fitnet(4)
    net.trainParam.epochs = 0
    net.IW[0, 0] = start = np.arange(12.0).reshape(4, 3)
    assert_array_equal(m.train(net, *table)[0].IW[0, 0], start)
    net.IW[0, 0] = start.T
    with pytest.raises(InputError, match="must have the shape"):
        m.train(net, *table)


def test_slips_of_a_port_are_named(table, narx):
    x, t = table
    net = m.fitnet(2)
    net.trainParam.epochs = 1
    both, series = m.train(net, x, t), m.closeloop(m.configure(m.narnet(), *[m.con2seq(t)] * 2))
    for slip, message in [
        (lambda: both(x), "net, tr = train"),
        (lambda: both.IW, "net, tr = train"),
        (lambda: m.train(net, m.mapminmax(x), t), "y, ps = mapminmax"),
        (lambda: m.train(net, x.astype(object), t), "only x is a cell array"),
        (lambda: both[0](x.astype(object)), "astype"),
        (lambda: series(m.cell(1, 4)), r"cell\(0, n\)"),
    ]:
        with pytest.raises(InputError, match=message):
            slip()
    assert_array_equal(pickle.loads(pickle.dumps(both))[0](x), both[0](x))
    with pytest.warns(UserWarning, match="separate samples"):
        m.closeloop(narx)(x[:2])
