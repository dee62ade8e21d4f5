"""A policy that stands alone: it needs no problem, and works on raw observations."""

import dataclasses
import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from headstart.arrays import Floats, Ints
from headstart.errors import InputError
from headstart.files.archive import Arrays, check_free, read_archive, write_archive
from headstart.files.writing import write_csv
from headstart.policies.checking import checked_policy
from headstart.problems.environments.live import LiveDynamics
from headstart.problems.environments.masks import MaskReader
from headstart.problems.labels import Labels
from headstart.problems.problem import NO_ACTION, Problem
from headstart.problems.spaces.coding import Binned, CodedLabels, Coding, decoder_for, encoder_for


class Policy:
    """Call it with an observation to get the action. Get one from `to_policy`, `of` or `load_policy`.

    Attributes:
        policy: The action index for each state; −1 where there is none.
    """

    def __init__(self, states: Labels, actions: Labels, policy: Ints, q: Floats | None, masks: bool) -> None:
        self.states, self.actions, self.policy, self._q = states, actions, policy, q
        self._encode, self._decode = encoder_for(states), decoder_for(actions)
        self._masks = MaskReader(actions.coding) if masks and isinstance(actions, CodedLabels) else None

    @classmethod
    def of(cls, problem: Problem, result: Any) -> Self:
        """The policy of a run, an agent or a solution, or an action index for each state."""
        policy = np.asarray(getattr(result, "policy", result))
        if policy.ndim != 1:
            raise InputError("a Policy takes one action index for each state, not probabilities or labels")
        checked_policy(problem, policy)
        masks = isinstance(problem.dynamics, LiveDynamics) and problem.dynamics.uses_masks
        q = getattr(result, "q", None) if masks else None
        return cls(problem.states, problem.actions, policy.astype(np.int64), q, masks)

    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """The action, or None if there is none. A mask in `info` makes it the best that is legal."""
        state = self._encode(observation)
        action = self.policy.item(state)
        if action == NO_ACTION:
            return None
        if self._masks and (mask := self._masks.read(info)) is not None and not mask[action]:
            legal = np.flatnonzero(mask)
            if len(legal) == 0:
                return None
            action = int(legal[0 if self._q is None else self._q[state, legal].argmax()])
        return self._decode(action)

    def to_frame(self) -> pd.DataFrame:
        """A row for each state that has an action. Bins are written as a rule sheet's ranges."""
        acting = np.flatnonzero(self.policy != NO_ACTION)
        features = self.states.coding.features if isinstance(self.states, CodedLabels) else ()
        binned = [feature for feature in features if isinstance(feature, Binned)]
        acting = acting[::-1] if binned else acting  # the first match wins, and an edge is the upper bin's
        frame = self.states.features.iloc[acting].reset_index(drop=True)
        for feature in binned:
            frame[feature.name] = frame[feature.name].map(
                dict(zip(feature.values, _ranges(feature.cuts), strict=True))
            )
        actions = self.actions.frame(self.policy[acting])
        if "name" in self.actions.features:
            actions = pd.DataFrame({"action": self.actions.features["name"].to_numpy()[self.policy[acting]]})
        return pd.concat([frame, actions], axis="columns")

    def to_csv(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write `to_frame` as a sheet, which `load_advice` can read too."""
        check_free(path, overwrite)
        write_csv(self.to_frame(), path)

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a file for `load_policy`."""
        arrays: Arrays = {"policy": self.policy} if self._q is None else {"policy": self.policy, "q": self._q}
        labels = {each.kind: _packed(each, arrays) for each in (self.states, self.actions)}
        write_archive(path, "policy", {**labels, "masks": self._masks is not None}, arrays, overwrite)

    def __repr__(self) -> str:
        return f"<Policy: {len(self.states):,} states, {len(self.actions):,} actions>"


def load_policy(path: Path | str) -> Policy:
    """Load what `Policy.save` wrote."""
    with read_archive(path, "policy") as (header, arrays):
        states, actions = (_labels(kind, header[kind], arrays) for kind in ("state", "action"))
        return Policy(states, actions, arrays["policy"], arrays.get("q"), header["masks"])


def _ranges(cuts: Sequence[float]) -> list[str]:
    edges = [
        np.format_float_positional(np.float32(cut) if float(np.float32(cut)) == cut else cut, trim="-")
        for cut in cuts
    ]
    if not edges:
        return ["*"]
    return [f"<{edges[0]}", *(f"{low}..{high}" for low, high in pairwise(edges)), f">={edges[-1]}"]


def _packed(labels: Labels, arrays: Arrays) -> dict[str, Any]:
    """The labels as JSON, but for columns of numbers, which go into `arrays`."""
    coding = dataclasses.asdict(labels.coding) if isinstance(labels, CodedLabels) else None
    columns = []
    for place, (name, column) in enumerate(labels.features.items()):
        is_numbers = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
        if is_numbers:
            arrays[f"{labels.kind}{place}"] = column.to_numpy()
        columns.append((name, None if is_numbers else json.loads(json.dumps(column.tolist(), default=str))))
    return {"coding": coding, "keys": labels.keys.nlevels, "columns": columns}


def _labels(kind: str, packed: dict[str, Any], arrays: Arrays) -> Labels:
    from pydantic import TypeAdapter

    columns = [
        pd.Series(arrays[f"{kind}{place}"] if cells is None else list(map(_hashable, cells)), name=name)
        for place, (name, cells) in enumerate(packed["columns"])
    ]
    keys, others = columns[: packed["keys"]], columns[packed["keys"] :]
    details = pd.concat(others, axis="columns") if others else None
    if packed["coding"] is not None:
        return CodedLabels(kind, TypeAdapter(Coding).validate_python(packed["coding"]), details)
    return Labels(kind, pd.MultiIndex.from_arrays(keys) if len(keys) > 1 else pd.Index(keys[0]), details)


def _hashable(cell: Any) -> Any:
    return tuple(map(_hashable, cell)) if isinstance(cell, list) else cell
