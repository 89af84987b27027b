import io
import json

import numpy as np
import pandas as pd
import pytest
from exported import LANGUAGES, run_exported
from numpy.testing import assert_allclose
from series import run_on

import ravine
from ravine import fuzzy
from ravine import matlab as m


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_import_then_predict(command, table):
    net = m.newff(*table, 3)
    m.save("w.mat", results={"Network": net})
    done = command(
        "import", "w.mat", "-o", "m.ravine", "--inputs", *"abc", "--json", "--report", "r.html"
    )
    assert json.loads(done.out)["weights"] == net.numWeightElements
    pd.DataFrame(dict(zip("cba", table[0][::-1], strict=True))).to_csv("x.csv", index=False)
    printed = pd.read_csv(io.StringIO(command("predict", "m.ravine", "x.csv").out))
    assert_allclose(printed[["y1", "y2"]].T, net(table[0]))


def test_a_closed_loop_starts_from_the_tables_first_outputs(command, narx, plant):
    m.save("w.mat", narx)
    command(
        "import", "w.mat", "-o", "m.ravine", "--closed-loop", "--inputs", *"ab", "--outputs", "y"
    )
    log = pd.DataFrame(np.vstack([*map(m.cell2mat, plant)]).T, columns=[*"aby"])
    free = run_on(m.closeloop(narx), *plant)
    assert_allclose(ravine.load("m.ravine").apply(log).y, [10, 10, *free])


@pytest.mark.parametrize("language", LANGUAGES)
def test_exports(language, narx, table, tmp_path):
    x, t = table
    nets = [
        m.configure(m.patternnet(3), x, m.ind2vec(1 + (t[0] > 50))),
        m.newgrnn(x[:, :9], t[:, :9], 30),
        narx,
        m.closeloop(narx),
    ]
    for net in nets:
        own = x[: sum(port.size for port in net.inputs)]
        exported = run_exported(m.to_model(net), language, own.T, tmp_path)
        assert_allclose(exported.T, m.cell2mat(net(m.con2seq(own))), rtol=1e-9, atol=1e-12)


def test_import_of_a_fuzzy_system(command):
    level = fuzzy.Variable(
        "level", (0, 1), {"low": fuzzy.triangle(-1, 0, 1), "high": fuzzy.triangle(0, 1, 2)}
    )
    flow = fuzzy.Variable("flow", (0, 8), {"much": fuzzy.constant(8), "none": fuzzy.constant(0)})
    rules = ["if level is low then flow is much", "if level is high then flow is none"]
    fuzzy.write_fis(fuzzy.sugeno(level, flow, rules), "valve.fis")
    assert command("import", "valve.fis", "-o", "m.ravine").status == 0
    assert type(ravine.load("m.ravine")) is type(fuzzy.read_fis("valve.fis"))
    assert_allclose(np.ravel(ravine.load("m.ravine").predict([[0.25]])), [6])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["two.mat"], "Choose one with --variable: first, second"),
        (["two.mat", "--variable", "secnd"], "Did you mean 'second'"),
        (["two.mat", "--variable", "first", "--closed-loop"], "no feedback loop"),
        (["two.mat", "--variable", "first", "--inputs", "a", "b"], "has 1 inputs"),
        (["two.mat", "-o", "two.mat"], "is an input"),
        (["none.mat"], "holds no network. Its variables: x"),
        (["absent.mat"], "absent.mat"),
    ],
)
def test_errors(command, words, message):
    m.save("two.mat", first=m.newff([0, 1], 1), second=m.newff([0, 1], 2))
    m.save("none.mat", x=[1, 2])
    done = command("import", *words)
    assert done.status == 1 and message in done.err
