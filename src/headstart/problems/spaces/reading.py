"""Reads Gymnasium's spaces, with the user's names and bins, into codings."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces

from headstart.arrays import Floats
from headstart.errors import InputError, unknown
from headstart.problems.spaces.binning import Extent, binned, default_count, span_of
from headstart.problems.spaces.coding import Binned, Coding, Layout, Whole

Names = Sequence[str] | Mapping[str, Sequence[str] | None]
"""A name for each feature, or for each the words for its values too."""

Bins = int | Sequence[Any] | Mapping[str, Any]
"""A count for all continuous features; or a count or edges for each, in order or by name."""

MAX_FEATURES = 32
_MOST_UNBINNED = 1_000_000  # values of a Box of whole numbers


def observation_coding(
    space: Any,
    features: Names | None = None,
    bins: Bins | None = None,
    *,
    spans: Sequence[tuple[float, float]] = (),
    sample: Callable[[], Iterable[Any]] = tuple,
) -> Coding:
    """The coding of an observation space.

    Args:
        spans: For each feature, the range that matters, where that is known better than the bounds.
        sample: Gives typical observations. It is called only for a feature without bounds or edges.
    """
    layout, extents = _read(space, "state")
    words: dict[str, Any] = dict(features) if isinstance(features, Mapping) else {}
    if features is not None:
        names = checked_names("features", features, len(extents))
        extents = [extent._replace(name=name) for extent, name in zip(extents, names, strict=True)]
    wanted = _bins_by_name(bins, extents)
    seen: Floats = np.empty((0, len(extents)))
    if not spans and any(isinstance(wanted.get(each.name), Real) and not each.is_bounded for each in extents):
        seen = _numbers_in(sample(), layout, len(extents))

    def feature(place: int, extent: Extent) -> Whole | Binned:
        if extent.name not in wanted:
            return _whole(extent, words.get(extent.name))
        if words.get(extent.name) is not None:
            raise InputError(f"{extent.name} is cut into bins, so its values cannot have names")
        return binned(extent, wanted[extent.name], spans[place] if spans else span_of(extent, seen[:, place]))

    return Coding("observation", layout, tuple(feature(*each) for each in enumerate(extents)))


def action_coding(space: Any) -> Coding:
    """The coding of an action space, in which every mix of the parts' values is one action."""
    layout, extents = _read(space, "action")
    if any(extent.is_continuous for extent in extents):
        raise InputError(
            f"the actions {space} are continuous; gymnasium.wrappers.DiscretizeAction lists them"
        )
    return Coding("action", layout, tuple(_whole(extent) for extent in extents))


def checked_names(what: str, given: Any, count: int) -> list[str]:
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if len(names) != count or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"{what} must be a list of {count:,} names, not {given!r}")
    if (repeated := pd.Index(names).duplicated()).any():
        raise InputError(f"{what} has the name {names[repeated.argmax()]!r} twice")
    return [str(name) for name in names]


def _whole(extent: Extent, words: Any = None) -> Whole:
    count = int(extent.high) - int(extent.low) + 1
    named = () if words is None else checked_names(f"the values of {extent.name}", words, count)
    return Whole(extent.name, int(extent.low), count, tuple(named))


def _bins_by_name(bins: Any, extents: list[Extent]) -> dict[str, Any]:
    """A count or edges for each feature that is to be cut into bins."""
    names = [extent.name for extent in extents]
    continuous = [extent.name for extent in extents if extent.is_continuous]
    if bins is None or isinstance(bins, Mapping):
        for name in (bins or {}).keys() - set(names):
            raise InputError(f"bins: {unknown('feature', name, names)}")
        return {name: default_count(len(continuous)) for name in continuous} | dict(bins or {})
    cut = continuous or names
    if isinstance(bins, str) or not isinstance(bins, Iterable):
        return dict.fromkeys(cut, bins)
    each = list(bins)
    if len(cut) == 1 and len(each) > 1:
        each = [each]  # the edges of the only feature
    if len(each) != len(cut):
        raise InputError(f"bins needs a count or a list of edges for each of {', '.join(cut)}, not {bins!r}")
    return dict(zip(cut, each, strict=True))


def _numbers_in(observations: Iterable[Any], layout: Layout, features: int) -> Floats:
    unchecked = Coding("observation", layout, (Binned("", (), (0,)),) * features)
    rows = []
    for observation in observations:
        unchecked.encode(observation)  # says what is wrong with a misshapen one
        rows.append(layout.take_apart(observation))
    return np.array(rows, np.float64).reshape(-1, features)


def _read(space: Any, name: str) -> tuple[Layout, list[Extent]]:
    layout, extents = _take_apart(space, name, top=True)
    if not 1 <= len(extents) <= MAX_FEATURES:
        raise _too_many(name, len(extents))
    checked_names("the space", [extent.name for extent in extents], len(extents))
    return layout, extents


def _too_many(name: str, count: int) -> InputError:
    return InputError(f"{name} is made of {count:,} numbers; headstart takes from 1 to {MAX_FEATURES}")


def _take_apart(space: Any, name: str, *, top: bool = False) -> tuple[Layout, list[Extent]]:
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        return Layout(), [Extent(name, first, first + int(space.n) - 1, "int64", False)]
    if isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        return Layout("array", tuple(map(int, space.shape)), str(space.dtype)), _array_extents(space, name)
    if isinstance(space, spaces.Tuple):
        read = [_take_apart(part, f"{name}_{place}") for place, part in enumerate(space.spaces)]
        layout = Layout("tuple", parts=tuple(part for part, _ in read))
    elif isinstance(space, spaces.Dict):
        read = [_take_apart(part, str(key) if top else f"{name}_{key}") for key, part in space.spaces.items()]
        layout = Layout("dict", keys=tuple(space.spaces), parts=tuple(part for part, _ in read))
    else:
        kinds = "Discrete, MultiDiscrete, MultiBinary, Box, Tuple or Dict"
        raise InputError(f"the space of {name} is {space!r}; it must be Gymnasium's {kinds}")
    return layout, [extent for _, extents in read for extent in extents]


def _bounds(given: Any) -> Any:
    """Some spaces give their type's largest number, or one like it, for "no bound"."""
    largest = 1e30 if given.dtype.kind == "f" else 2**31 - 1
    numbers = given.ravel().tolist()
    return np.array([each if abs(each) < largest else each * math.inf for each in numbers], object)


def _array_extents(space: Any, name: str) -> list[Extent]:
    size = math.prod(space.shape)
    if size > MAX_FEATURES:
        raise _too_many(name, size)
    if isinstance(space, spaces.Box):
        low, high = _bounds(space.low), _bounds(space.high)
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + (space.nvec - 1)
    else:
        low, high = np.zeros(size, int), np.ones(size, int)
    bounds = list(zip(low.ravel().tolist(), high.ravel().tolist(), strict=True))
    is_continuous = isinstance(space, spaces.Box) and (
        np.dtype(space.dtype).kind == "f"
        or math.prod(high - low + 1 for low, high in bounds) > _MOST_UNBINNED
    )
    names = [name] if size == 1 else [f"{name}_{place}" for place in range(size)]
    return [
        Extent(each, *bound, str(space.dtype), is_continuous)
        for each, bound in zip(names, bounds, strict=True)
    ]
