"""What every policy offers, and the policy that has an entry for each listed state."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.arrays import Flags, Floats, Ints
from headstart.errors import InputError
from headstart.files.archive import Arrays, check_free, write_archive
from headstart.files.writing import write_csv
from headstart.policies.checking import checked_array
from headstart.policies.packing import Packer
from headstart.problems.environments.masks import MaskReader
from headstart.problems.labels import Labels
from headstart.problems.problem import NO_ACTION, Problem, check_problem
from headstart.problems.spaces.coding import Binned, CodedLabels, decoder_for, encoder_for


class Policy(ABC):
    """Call it with a raw observation to get the action. Get one from `to_policy`, `of` or `load_policy`."""

    actions: Labels
    uses_masks: bool

    @staticmethod
    def of(problem: Problem, result: Any) -> "Policy":
        """The policy of a run, an agent or a solution, or an action index for each state."""
        check_problem(problem)
        policy = getattr(result, "policy", result)
        if isinstance(policy, Policy):
            return policy
        if (policy := np.asarray(policy)).ndim != 1:
            raise InputError("a Policy takes one action index for each state, not probabilities or labels")
        checked_array(problem, policy)
        q = getattr(result, "q", None) if problem.uses_masks else None
        return TablePolicy(problem.states, problem.actions, policy.astype(np.int64), q, problem.uses_masks)

    @abstractmethod
    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """The action, or None if there is none. A mask in `info` makes it the best that is legal."""

    @property
    def has_rows(self) -> bool:
        """Whether `to_frame` and `to_csv` can list it."""
        return type(self).to_frame is not Policy.to_frame

    def to_frame(self) -> pd.DataFrame:
        """A row for each state that has an action. Bins are written as a rule sheet's ranges."""
        raise InputError("this policy has no list of states to write; `save` keeps it")

    def to_csv(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write `to_frame` as a sheet."""
        check_free(path, overwrite)
        write_csv(self.to_frame(), path)

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a file for `load_policy`. It holds no code, so that asks again for any function it needs."""
        arrays: Arrays = {}
        packer = Packer(arrays)
        header = {"policy": packer.pack(self), "functions": packer.functions}
        write_archive(path, "policy", header, arrays, overwrite)

    def _mask_in(self, info: dict[str, Any] | None) -> Flags | None:
        return self._masks.read(info) if info and self._masks else None

    @cached_property
    def _masks(self) -> MaskReader | None:
        has_masks = self.uses_masks and isinstance(self.actions, CodedLabels)
        return MaskReader(getattr(self.actions, "coding")) if has_masks else None  # noqa: B009

    def _action_frame(self, actions: Ints) -> pd.DataFrame:
        if "name" in self.actions.features:
            return pd.DataFrame({"action": self.actions.features["name"].to_numpy()[actions]})
        return self.actions.frame(actions)


@dataclass(frozen=True, eq=False, repr=False)
class TablePolicy(Policy):
    """`policy` has the action index for each state, and −1 where there is none."""

    states: Labels
    actions: Labels
    policy: Ints
    q: Floats | None
    uses_masks: bool

    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        state = self._encode(observation)
        action = self.policy.item(state)
        if action != NO_ACTION and (mask := self._mask_in(info)) is not None and not mask[action]:
            action = best_legal(mask, None if self.q is None else self.q[state])
        return None if action == NO_ACTION else self._decode(action)

    def to_frame(self) -> pd.DataFrame:
        acting = np.flatnonzero(self.policy != NO_ACTION)
        features = self.states.coding.features if isinstance(self.states, CodedLabels) else ()
        binned = [feature for feature in features if isinstance(feature, Binned)]
        acting = acting[::-1] if binned else acting  # the first match wins, and an edge is the upper bin's
        frame = self.states.features.iloc[acting].reset_index(drop=True)
        for feature in binned:
            frame[feature.name] = frame[feature.name].map(
                dict(zip(feature.values, feature.ranges, strict=True))
            )
        return pd.concat([frame, self._action_frame(self.policy[acting])], axis="columns")

    def __repr__(self) -> str:
        return f"<Policy: {len(self.states):,} states, {len(self.actions):,} actions>"

    @cached_property
    def _encode(self) -> Callable[[Any], int]:
        return encoder_for(self.states)

    @cached_property
    def _decode(self) -> Callable[[int], Any]:
        return decoder_for(self.actions)


def best_legal(legal: Flags, values: Floats | None) -> int:
    """The legal action of the highest value, or the first without values; `NO_ACTION` if none is legal."""
    actions = np.flatnonzero(legal)
    return int(actions[0 if values is None else values[actions].argmax()]) if len(actions) else NO_ACTION
