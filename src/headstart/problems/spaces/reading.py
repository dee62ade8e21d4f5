"""Reads Gymnasium's spaces, with the user's names and bins."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from gymnasium import spaces

from headstart.checks import MAX_ACTIONS, MAX_FEATURES
from headstart.errors import InputError, unknown
from headstart.problems.spaces.binning import default_count, grid
from headstart.problems.spaces.coding import Coding
from headstart.problems.spaces.features import Feature, Features
from headstart.problems.spaces.layout import Layout

Names = Sequence[str] | Mapping[str, Sequence[str] | None]
"""A name for each feature, or for each the words for its values too."""

Bins = int | Sequence[Any] | Mapping[str, Any]
"""A count for all continuous features; or a count or edges for each, in order or by name."""

_MOST_UNBINNED = 1_000_000  # values of a Box of whole numbers; with more, they are taken for measurements
_MOST_MEASUREMENTS = 32  # a larger Box of whole numbers is a picture or a board, where each value counts
_ACTION_GRIDS = {1: 9, 2: 5}  # values for each of so many continuous numbers; 3 where there are more


def features_of(space: Any, names: Names | None = None) -> Features:
    layout, features = _read(space, "state")
    return Features(layout, _named(features, names))


def picked_features(pick: Callable[[Any], Any], example: Any, names: Names | None = None) -> Features:
    """The features that a function picks, going by its answer for one observation."""
    layout, features = _read(_space_of(pick(example)), "state")
    return Features(layout, _named(features, names), pick)


def bins_by_name(bins: Any, features: Sequence[Feature]) -> dict[str, Any]:
    """A count or edges for each feature that is to be cut into bins."""
    names = [feature.name for feature in features if feature.kind != "text"]
    continuous = [feature.name for feature in features if feature.kind == "continuous"]
    if bins is None or isinstance(bins, Mapping):
        for name in (bins or {}).keys() - set(names):
            raise InputError(f"bins: {unknown('feature', name, names)}")
        wanted = {name: default_count(len(continuous)) for name in continuous} | dict(bins or {})
    elif isinstance(bins, str) or not isinstance(bins, Iterable):
        wanted = dict.fromkeys(continuous or names, bins)
    else:
        wanted = _one_each("bins", list(bins), continuous or names)
    for feature in features:
        if feature.words and feature.name in wanted:
            raise InputError(f"{feature.name} is cut into bins, so its values cannot have names")
    return wanted


def action_coding(space: Any, action_grid: Any = None) -> Coding:
    """The coding of an action space, in which every mix of the parts' values is one action."""
    layout, features = _read(space, "action")
    if any(feature.kind == "text" for feature in features):
        kinds = "Discrete, MultiDiscrete, MultiBinary, Box, Tuple or Dict"
        raise InputError(f"the action space is {space!r}; it must be Gymnasium's {kinds}")
    continuous = [feature.name for feature in features if feature.kind == "continuous"]
    if action_grid is not None and not continuous:
        raise InputError("action_grid is for continuous actions, and this environment has none")
    if action_grid is None or isinstance(action_grid, Real):
        points = dict.fromkeys(continuous, action_grid or _ACTION_GRIDS.get(len(continuous), 3))
    else:
        points = _one_each("action_grid", list(action_grid), continuous)
    parts = (grid(each, points[each.name]) if each.name in points else each.numbered() for each in features)
    coding = Coding("action", layout, tuple(parts))
    if coding.count > MAX_ACTIONS:
        raise InputError(f"the problem has {coding.count:,} actions; headstart takes up to {MAX_ACTIONS:,}")
    return coding


def checked_names(what: str, given: Any, count: int) -> list[str]:
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if len(names) != count or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"{what} must be a list of {count:,} names, not {given!r}")
    if (repeated := pd.Index(names).duplicated()).any():
        raise InputError(f"{what} has the name {names[repeated.argmax()]!r} twice")
    return [str(name) for name in names]


def _one_each(option: str, given: list[Any], names: list[str]) -> dict[str, Any]:
    each = [given] if len(names) == 1 and len(given) > 1 else given  # the numbers of the only feature
    if len(each) != len(names):
        raise InputError(
            f"{option} needs a count or a list of numbers for each of {', '.join(names)}, not {given!r}"
        )
    return dict(zip(names, each, strict=True))


def _named(features: list[Feature], given: Names | None) -> tuple[Feature, ...]:
    """A name that a feature has already stays with it, as a `Dict` sorts its keys. Others go in order."""
    if given is None:
        return tuple(features)
    own = [feature.name for feature in features]
    words: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {}
    names = own if words and words.keys() <= set(own) else checked_names("features", given, len(own))
    kept = set(names) & set(own)
    others = (name for name in names if name not in kept)
    renamed = [each if each.name in kept else replace(each, name=next(others)) for each in features]
    return tuple(_with_words(each, words.get(each.name)) for each in renamed)


def _with_words(feature: Feature, words: Any) -> Feature:
    if words is None:
        return feature
    if feature.kind == "whole" and not feature.is_bounded:  # it was picked, and the words give its bounds
        feature = replace(feature, low=0, high=len(words) - 1)
    if feature.kind != "whole":
        raise InputError(f"{feature.name} does not take a few whole numbers, so its values cannot have names")
    return replace(
        feature, words=tuple(checked_names(f"the values of {feature.name}", words, int(feature.count)))
    )


class _AnyWhole:
    """Stands for whole numbers without bounds, which no space of Gymnasium's does."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape


def _space_of(example: Any) -> Any:
    if isinstance(example, Mapping):
        return {key: _space_of(each) for key, each in example.items()}
    if isinstance(example, list | tuple):
        return tuple(map(_space_of, example))
    if isinstance(example, np.ndarray) and example.dtype.kind in "biu":
        return _AnyWhole(example.shape)
    if isinstance(example, Integral | np.bool_):
        return _AnyWhole(())
    if isinstance(example, Real) or (isinstance(example, np.ndarray) and example.dtype.kind == "f"):
        numbers = np.asarray(example)
        return spaces.Box(-np.inf, np.inf, numbers.shape, np.result_type(numbers, np.float32).type)
    return None


def _read(space: Any, name: str) -> tuple[Layout, list[Feature]]:
    layout, features = _take_apart(space, name, top=True)
    _check_count(name, len(features))
    checked_names("the space", [feature.name for feature in features], len(features))
    return layout, features


def _check_count(name: str, count: int) -> None:
    if not 1 <= count <= MAX_FEATURES:
        raise InputError(
            f"{name} is made of {count:,} numbers; headstart takes from 1 to {MAX_FEATURES:,}. "
            "A function given as `state` can pick the features that matter"
        )


def _take_apart(space: Any, name: str, *, top: bool = False) -> tuple[Layout, list[Feature]]:
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        return Layout(), [Feature(name, "whole", first, first + int(space.n) - 1, "int64")]
    if isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary | _AnyWhole):
        dtype = str(getattr(space, "dtype", "int64"))
        return Layout("array", tuple(map(int, space.shape)), dtype), _array_features(space, name, dtype)
    if isinstance(space, spaces.Tuple | tuple):
        read = [_take_apart(part, f"{name}_{place}") for place, part in enumerate(space)]
        layout = Layout("tuple", parts=tuple(part for part, _ in read))
    elif isinstance(space, spaces.Dict | dict):
        read = [_take_apart(part, str(key) if top else f"{name}_{key}") for key, part in space.items()]
        layout = Layout("dict", keys=tuple(space.keys()), parts=tuple(part for part, _ in read))
    else:
        return Layout("text"), [Feature(name, "text")]
    return layout, [feature for _, features in read for feature in features]


def _bounds(given: Any) -> Any:
    """Some spaces give their type's largest number, or one like it, for "no bound"."""
    largest = 1e30 if given.dtype.kind == "f" else 2**31 - 1
    numbers = given.ravel().tolist()
    return np.array([each if abs(each) < largest else each * math.inf for each in numbers], object)


def _array_features(space: Any, name: str, dtype: str) -> list[Feature]:
    size = math.prod(space.shape)
    _check_count(name, size)
    if isinstance(space, spaces.Box):
        low, high = _bounds(space.low), _bounds(space.high)
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + (space.nvec - 1)
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(size, int), np.ones(size, int)
    else:
        low, high = np.full(size, -math.inf), np.full(size, math.inf)
    bounds = list(zip(low.ravel().tolist(), high.ravel().tolist(), strict=True))
    is_continuous = isinstance(space, spaces.Box) and (
        np.dtype(dtype).kind == "f"
        or (size <= _MOST_MEASUREMENTS and math.prod(high - low + 1 for low, high in bounds) > _MOST_UNBINNED)
    )
    kind: Literal["whole", "continuous"] = "continuous" if is_continuous else "whole"
    names = [name] if size == 1 else [f"{name}_{place}" for place in range(size)]
    return [Feature(each, kind, *bound, dtype) for each, bound in zip(names, bounds, strict=True)]
