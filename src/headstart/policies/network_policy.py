"""The neural learner's policy. Acting on it needs NumPy alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from headstart.advice.advice import pooled_values
from headstart.approximation.action_values import ActionValues
from headstart.approximation.flattening import flatten, unflatten
from headstart.arrays import Floats
from headstart.errors import InputError
from headstart.files.archive import Arrays
from headstart.policies.feature_policies import FeaturePolicy
from headstart.policies.states import State, StateReader


@dataclass(frozen=True, eq=False, repr=False)
class NetworkPolicy(FeaturePolicy):
    """Takes the legal action that a network values most.

    Attributes:
        reads_values: Whether the advice's value of the state is among the network's inputs.
    """

    weights: Arrays
    reads_values: bool

    @classmethod
    def from_values(
        cls, values: ActionValues, reader: StateReader, uses_masks: bool, reads_values: bool
    ) -> Self:
        """It keeps no advice that it does not read, so it can be loaded without."""
        reader = reader if reads_values else StateReader(reader.features, reader.actions)
        return cls(reader, uses_masks, flatten(values, "values"), reads_values)

    @cached_property
    def values(self) -> ActionValues:
        return unflatten(ActionValues, self.weights, "values")

    def choose(self, state: State, uniform: float) -> int:
        return greedy_action(self.values, state, self.reads_values)


def greedy_action(values: ActionValues, state: State, reads_values: bool) -> int:
    return int(values.q(inputs_of(state, reads_values), state.legal).argmax())


def inputs_of(state: State, reads_values: bool) -> Floats:
    inputs = np.array(state.features, np.float64)
    if not np.isfinite(inputs).all():
        raise InputError(f"the neural learner needs finite features, not {state.features!s:.200}")
    if reads_values:
        return np.append(inputs, pooled_values(state.advised.answers, state.legal[np.newaxis]))
    return inputs
