"""A file whose arrays have the wrong type or shape is refused, or else it works."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from damage import packed, unpacked

import ravine

AREAS = ("attractors", "classical", "fuzzy", "maps")
FILES = [p for a in AREAS for p in sorted(Path(__file__).parents[1].glob(f"{a}/format_1/*.ravine"))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_wrong_arrays_raise_only_input_errors(path, tmp_path):
    members = unpacked(path.read_bytes())
    for name in [name for name in members if name.endswith(".npy")][:12]:
        array = np.load(io.BytesIO(members[name]))
        for changed in (array.astype(float), array.astype(bool), array[:0], array.sum()):
            np.save(buffer := io.BytesIO(), changed)
            (tmp_path / "m.ravine").write_bytes(packed(members | {name: buffer.getvalue()}))
            with suppress(ravine.InputError):
                model = ravine.load(tmp_path / "m.ravine")
                assert str(model)
                if hasattr(model, "blueprint"):
                    assert model.blueprint().members
