"""One log, saved with other clocks and units, gives the same plant or a clear error."""

from pathlib import Path

import pandas as pd
import pytest

import ravine
from ravine.dynamics import furnace

ROLES = "--inputs", "power", "--outputs", "T", "--hidden", 0, "--order", 1, "--dead-time", 0
LOG = furnace().log(80, seed=1)
MOMENTS = pd.Timestamp("2024-01-14 23:55") + pd.to_timedelta(LOG.time, "s")


def write(name, head, *clock):
    rows = pd.concat([*clock, LOG.power, LOG.temperature], axis=1)
    text = rows.to_csv(sep=";", decimal=",", header=False, index=False)
    Path(name).write_text(f"{head}\n{text}", encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.csv", "t;power;T\ns;%;°C", LOG.time)


@pytest.mark.parametrize(
    ("head", "clock", "options"),
    [
        ("t;power;T\nmin;%;°C", [LOG.time / 60], ["--time", "t"]),
        ("t [ms];power;T", [LOG.time * 1000], ["--time", 1]),
        ("t;power;T", [MOMENTS.dt.strftime("%H:%M:%S")], []),
        ("t;power;T\nmm:ss;%;°C", [LOG.time.map(lambda s: f"{s // 60:.0f}:{s % 60:02.0f}")], []),
        ("day;t;power;T", [MOMENTS.dt.strftime(part) for part in ("%d.%m.%Y", "%H:%M:%S")], []),
    ],
)
def test_the_sample_time_is_in_seconds(command, head, clock, options):
    write("b.csv", head, *clock)
    assert command("identify", "b.csv", *ROLES, *options, "-o", "m.ravine").status == 0
    assert ravine.load("m.ravine").dt == 10


@pytest.mark.parametrize("units", ["s;W;°C", "s;%;°F"])
def test_other_units_are_refused_and_other_spellings_are_not(command, units):
    write("other.csv", f"t;power;T\n{units}", LOG.time)
    write("alike.csv", "t;power;T\nsec;percent;degC", LOG.time)
    command("identify", "a.csv", *ROLES, "--time", "t", "-o", "m.ravine")
    fit = "fit", "a.csv", "--inputs", "power", "--target", "T", "--hidden", 1
    for name, status in ("other.csv", 1), ("alike.csv", 0):
        for words in [
            ("predict", "m.ravine", name),
            ("diagnose", "m.ravine", name),
            ("identify", "a.csv", name, *ROLES, "--time", "t"),
            ("identify", "a.csv", *ROLES, "--time", "t", "--validation", name),
            (*fit, "--validation", name),
        ]:
            result = command(*words)
            assert result.status == status, words
            assert ("but the model takes" in result.err) == bool(status)


def test_a_stray_word_in_an_unused_column_is_no_fault(command):
    write("b.csv", "t;aux;power;T", LOG.time, LOG.time.astype(int).astype(str).replace("70", "?!"))
    assert command("identify", "b.csv", *ROLES, "--time", "t", "-o", "m.ravine").status == 0
    assert (
        command("predict", "m.ravine", "b.csv").out == command("predict", "m.ravine", "a.csv").out
    )


def test_doubtful_days_beside_the_clock_are_reported(command):
    clock = pd.to_datetime(LOG.time, unit="s").dt.strftime("%H:%M:%S")
    write("b.csv", "day;t;power;T", pd.Series(["04/01/2024"] * len(LOG)), clock)
    assert "--dates" in command("identify", "b.csv", *ROLES, "--time", "t").err


def test_negative_numbers_are_not_options(command):
    assert command("diagnose", "--function", "scipy.optimize:rosen", "--at", "-1e-3", 1).status == 0


def test_a_series_without_inputs_has_a_report(command):
    saved = "-o", "m.ravine", "--report", "a.html"
    assert command("identify", "a.csv", "--outputs", "T", "--hidden", 0, *saved).status == 0
    assert "Measured against predicted" in Path("a.html").read_text(encoding="utf-8")
    assert command("show", "m.ravine", "--report", "b.html").status == 0


def test_of_two_clocks_neither_is_guessed(command):
    write("b.csv", "start;end;power;T", MOMENTS, MOMENTS + pd.Timedelta(seconds=5))
    assert "--time: start, end" in command("identify", "b.csv", *ROLES).err


def test_a_report_is_not_passed_off_as_a_picture(command):
    result = command("identify", "a.csv", *ROLES, "-o", "m.ravine", "--report", "a.png")
    assert "end a.png in .html" in result.err
    assert Path("m.ravine").exists() and not Path("a.png").exists()


@pytest.mark.parametrize("kind", ["network", "rbf", "anfis", "relation", "interval"])
def test_every_kind_of_model_minds_its_units(command, kind):
    write("other.csv", "t;power;T\ns;W;°C", LOG.time)
    quick = "--model", kind, "--time-limit", 0.2
    command("fit", "a.csv", "--inputs", "power", "--target", "T", *quick, "-o", "m.ravine")
    assert (
        "'power' is in W, but the model takes %" in command("predict", "m.ravine", "other.csv").err
    )
