"""Checks of users' parameters, with errors that carry the parameter."""

import math
import os
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any

from ._errors import InputError, Parameter

type Constraint = Callable[[str, Any], None]


def check_parameter(name: str, value: Any, is_valid: bool, expected: str) -> None:
    """Raise unless ``is_valid``."""
    if not is_valid:
        raise InputError(t"{Parameter(name)} must be {expected}; got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise unless ``value`` is one of ``choices``."""
    check_parameter(name, value, value in list(choices), f"one of {list(choices)}")


def check_directory(name: str, value: Any) -> None:
    """Raise unless ``value`` is None or could name a directory."""
    is_path = isinstance(value, str | os.PathLike) and not os.path.isfile(value)
    check_parameter(name, value, value is None or is_path, "the path of a directory, or None")


def check_integer(name: str, value: Any, minimum: int = 1) -> None:
    """Raise unless ``value`` is an integer of at least ``minimum``."""
    is_valid = isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= minimum
    check_parameter(name, value, is_valid, f"a whole number of at least {minimum}")


def check_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, ends: str = "[)"
) -> None:
    """Raise unless ``value`` lies in the interval whose brackets are ``ends``."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    is_valid = (
        low < number < high or (number, ends[0]) == (low, "[") or (number, ends[1]) == (high, "]")
    )
    check_parameter(name, value, is_valid, f"a number in {ends[0]}{low}, {high}{ends[1]}")


def check_fraction(name: str, value: Any) -> None:
    """Raise unless ``value`` lies in [0, 1)."""
    check_number(name, value, 0, 1)


def check_positive(name: str, value: Any) -> None:
    """Raise unless ``value`` is finite and above 0."""
    check_number(name, value, ends="()")


def allow(check: Constraint, *special_values: str | None) -> Constraint:
    """Return a constraint that also accepts values such as ``"auto"`` and None."""

    def check_other_values(name: str, value: Any) -> None:
        if not (isinstance(value, str | None) and value in special_values):
            check(name, value)

    return check_other_values


def check_constraints(parameters: Mapping[str, Any], constraints: Mapping[str, Constraint]) -> None:
    """Raise for the first parameter that violates its constraint."""
    for name, check in constraints.items():
        check(name, parameters[name])
