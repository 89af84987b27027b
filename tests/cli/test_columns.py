"""A command reads the columns that it uses, and reads them as its model met them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ravine

QUICK = "--hidden", 2, "--goal", 0.01


@pytest.fixture
def table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"a": rng.random(60), "grade": rng.choice(["01", "02", "3A"], 60)})
    frame["on"] = rng.random(60) > 0.5
    frame["y"] = frame.a + (frame.grade == "02") + frame.on
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.parametrize("grade", ["02", "3A"])
def test_few_rows_are_read_as_the_fitted_ones_were(table, command, grade):
    command("fit", "t.csv", "--target", "y", *QUICK, "-o", "m.ravine")
    rows = [f"0.5,{grade},{on},{y}" for on, y in [("TRUE", 1), ("", 2), ("false", "TBD")]]
    Path("new.csv").write_text("\n".join(["a,Grade,on,y", *rows]))
    printed = pd.read_csv(io.StringIO(command("predict", "m.ravine", "new.csv").out))
    same = pd.DataFrame({"a": 0.5, "grade": grade, "on": [1, np.nan, 0]})
    assert_allclose(printed.y, ravine.load("m.ravine").predict(same))
    table[table.grade == grade].to_csv("v.csv", index=False)
    assert command("fit", "t.csv", "--target", "y", *QUICK, "--validation", "v.csv").status == 0


def test_truth_values_with_a_gap_are_still_classes(table, command):
    table.assign(on=[None, *table.on[1:]]).to_csv("t.csv", index=False)
    command("fit", "t.csv", "--target", "on", "--hidden", 2, "-o", "m.ravine")
    assert np.mean(ravine.load("m.ravine").predict(table) == table.on) > 0.8


def test_a_fault_matters_only_in_a_column_that_is_used(table, command):
    table.assign(day="01/02/2024", probe=["Bad", *table.a[1:]]).to_csv("t.csv", index=False)
    assert command("fit", "t.csv", "--target", "y", "--inputs", 1, *QUICK).status == 0
    assert "line 2 has 'Bad'" in command("fit", "t.csv", "--target", "y", "--inputs", "probe").err
    assert "named twice" in command("fit", "t.csv", "--target", "y", "--inputs", "a", 1).err


def test_the_index_that_pandas_saves_is_no_input(table, command):
    table.to_csv("t.csv")
    assert "numbers the rows" in command("fit", "t.csv", "--target", "y", *QUICK, "-o", "m").out
    assert ravine.load("m").inputs.names == ["a", "grade", "on"]


def test_another_unit_is_pointed_out(table, command):
    Path("t.csv").write_text("a,y\nW,K\n" + table[["a", "y"]].to_csv(index=False, header=False))
    command("fit", "t.csv", "--target", "y", *QUICK, "-o", "m.ravine")
    Path("new.csv").write_text("a\nkW\n0.1\n0.3\n")
    assert "in kW, but the model takes W" in command("predict", "m.ravine", "new.csv").err
    assert not command("predict", "m.ravine", "t.csv").err
