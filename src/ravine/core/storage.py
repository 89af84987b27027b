"""The model file: a zip of `model.json` and plain `.npy` arrays. See docs/model-format.md."""

import dataclasses
import io
import json
import math
import zipfile
from collections.abc import Callable, Sequence
from enum import Enum
from itertools import cycle
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import numpy as np

from ravine.core.arrays import Array
from ravine.core.atomic import PathLike, replacing
from ravine.core.errors import InputError, ModelFileError, TooLargeError

FORMAT_VERSION = 1
MAX_BYTES = 2**31
MAX_JSON_BYTES = 2**26

Class = TypeVar("Class", bound=type)

_classes: dict[str, type] = {}
_kinds: dict[type, str] = {}


def saved(kind: str) -> Callable[[Class], Class]:
    """Let a dataclass or an enum into the model file, under the lasting name `package.name`.

    Its fields may hold None, numbers, text, numeric arrays, lists, tuples, dicts and other saved
    classes. Loading calls the constructor, sets the `init=False` fields, and then calls the
    object's `check_loaded()` if it has one: that is where shapes are checked. A file that holds
    the first `init=False` field is of a fitted model, and must hold the rest.
    """

    def register(cls: Class) -> Class:
        _classes[kind], _kinds[cls] = cls, kind
        return cls

    return register


def is_registered(kind: str) -> bool:
    return kind in _classes


def unsaved() -> Any:
    """A field that stays out of the file, such as the rows that a model was fitted on."""
    return dataclasses.field(default=None, repr=False, compare=False, metadata={"saved": False})


def _saved_fields(cls: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(cls) if field.metadata.get("saved", True)]


def _key(field: dataclasses.Field[Any]) -> str:
    """A field's name in the file, which outlasts its name in the code."""
    return str(field.metadata.get("saved_as", field.name))


def _encode(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, Enum):
        return {"$kind": _kinds[type(value)], "value": value.value}
    if type(value) in _kinds:
        held = [field for field in _saved_fields(value) if hasattr(value, field.name)]
        fields = {_key(field): _encode(getattr(value, field.name), arrays) for field in held}
        return {"$kind": _kinds[type(value)], **fields}
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return {"$labels": _encode(value.tolist(), arrays)}
        arrays.append(value)
        return {"$array": len(arrays) - 1}
    if isinstance(value, np.generic):
        return _encode(value.item(), arrays)
    if isinstance(value, tuple):
        return {"$tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"$dict": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise InputError(f"A model file holds data only, so it cannot hold {value!r}.")


def write(model: Any, path: PathLike) -> None:
    arrays: list[Array] = []
    document = {"format": "ravine", "version": FORMAT_VERSION, "model": _encode(model, arrays)}
    text = json.dumps(document, ensure_ascii=False).encode()
    _check_size(len(text) + sum(array.nbytes + 128 for array in arrays), len(text), path)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def _check_size(n_bytes: int, n_json_bytes: int, path: PathLike) -> None:
    if n_bytes >= MAX_BYTES or n_json_bytes > MAX_JSON_BYTES:
        raise TooLargeError(
            f"The model in {path} takes {n_bytes / 2**20:,.0f} MiB; the limit is "
            f"{MAX_BYTES // 2**20:,} MiB, and {MAX_JSON_BYTES // 2**20} MiB for its description."
        )


def _is_a(value: Any, annotation: Any) -> bool:
    """Whether a decoded value suits a field. One sequence may stand for another."""
    outer, inner = get_origin(annotation) or annotation, get_args(annotation)
    if outer in (Union, UnionType):
        return any(_is_a(value, each) for each in inner)
    if outer in (list, tuple, Sequence):
        if not isinstance(value, list | tuple):
            return isinstance(value, np.ndarray)
        return all(map(_is_a, value, cycle(inner[:1] if ... in inner else inner)))
    if outer is dict and inner and isinstance(value, dict):
        return all(_is_a(k, inner[0]) and _is_a(v, inner[1]) for k, v in value.items())
    if outer in (float, bool):
        return isinstance(value, int | float)
    if outer is get_origin(Array):
        return isinstance(value, np.ndarray)
    return outer not in (int, str, dict, NoneType, *_kinds) or isinstance(value, outer)


class _Decoder:
    def __init__(self, archive: zipfile.ZipFile, import_kind: Callable[[str], None]) -> None:
        self.archive, self.import_kind = archive, import_kind
        self.unread = set(archive.namelist())

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        match value:
            case {"$kind": kind, **fields}:
                return self.build(kind, {str(name): field for name, field in fields.items()})
            case {"$array": number}:
                self.unread.remove(f"{number}.npy")  # Each once, or the size limit would not hold.
                array = np.load(io.BytesIO(self.archive.read(f"{number}.npy")), allow_pickle=False)
                if array.dtype.kind not in "biuf":
                    raise ValueError("an array does not hold real numbers")
                return np.require(array, array.dtype.newbyteorder("="), ["C", "W"])
            case {"$labels": labels}:
                return np.array(self.decode(labels), dtype=object)
            case {"$tuple": items}:
                return tuple(self.decode(items))
            case {"$dict": pairs}:
                return dict(self.decode(pairs))
            case {"$float": text}:
                return float(text)
            case dict():
                raise ValueError("an entry has no type")
        return value

    def build(self, kind: str, fields: dict[str, Any]) -> Any:
        if kind not in _classes:
            self.import_kind(kind)
        if kind not in _classes:
            raise ValueError(f"it holds the unknown kind {kind!r}, perhaps from a newer Ravine")
        cls = _classes[kind]
        if issubclass(cls, Enum):
            return cls(fields["value"])
        learned = [field.name for field in _saved_fields(cls) if not field.init]
        names = {_key(field): field.name for field in _saved_fields(cls)}
        values = {names.get(key, key): self.decode(value) for key, value in fields.items()}
        for field in _saved_fields(cls):
            if field.name in values and not _is_a(values[field.name], field.type):
                raise ValueError(f"the {field.name} of a {kind} is of the wrong type")
        built = cls(**{name: value for name, value in values.items() if name not in learned})
        for name in values.keys() & learned:
            object.__setattr__(built, name, values[name])
        if learned and learned[0] in values:
            for name in (name for name in learned if not hasattr(built, name)):
                raise ValueError(f"a fitted {kind} lacks its {name}")
        if hasattr(built, "check_loaded"):
            built.check_loaded()
        return built


def read(path: PathLike, import_kind: Callable[[str], None]) -> Any:
    """Load a file. `import_kind` imports the module of a kind that is not yet registered."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                total = sum(member.file_size for member in archive.infolist())
                _check_size(total, archive.getinfo("model.json").file_size, path)
                document = json.loads(archive.read("model.json"))
                if document["format"] != "ravine" or document["version"] < 1:
                    raise ValueError("it is in another format")
                if document["version"] > FORMAT_VERSION:
                    raise ModelFileError(
                        f"{path} has format version {document['version']}, and this release reads "
                        f"up to {FORMAT_VERSION}. Upgrade Ravine to open it."
                    )
                return _Decoder(archive, import_kind).decode(document["model"])
        except (ModelFileError, TooLargeError):
            raise
        except Exception as error:  # Damage surfaces as almost any error of zip, JSON or NumPy.
            raise ModelFileError(f"{path} is damaged or not a Ravine model: {error}") from error
