"""Second spellings of arguments."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from ravine.core.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


def accepts_max_iterations(function: Function) -> Function:
    """Take `max_iterations` for `max_steps`, as calls and model files may spell it."""

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if "max_iterations" in options:
            if "max_steps" in options:
                raise InputError("max_iterations is another name for max_steps. Give only one.")
            options["max_steps"] = options.pop("max_iterations")
        return function(*args, **options)

    return cast(Function, call)
