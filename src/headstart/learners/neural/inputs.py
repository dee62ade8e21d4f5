"""What the networks read of a problem, a state and a log."""

import numpy as np

from headstart.advice.dataset import Dataset
from headstart.approximation.encoding import FeatureKind
from headstart.approximation.replay import ReplayBuffer
from headstart.errors import InputError
from headstart.policies.network_policy import inputs_of
from headstart.policies.states import StateReader
from headstart.problems.problem import Problem
from headstart.problems.spaces.features import Feature

MAX_INPUTS = MAX_ACTIONS = 1000


def feature_kinds(problem: Problem, reads_values: bool) -> list[FeatureKind]:
    """A feature whose values have names is categorical. The advice's value of a state is one more feature."""
    features = problem.features.each
    for feature in features:
        if feature.kind == "text":
            raise InputError(
                f"the neural learner cannot read the text in {feature.name}; use `state` to pick numbers"
            )
    if (width := sum(len(feature.words) or 1 for feature in features)) > MAX_INPUTS:
        raise InputError(
            f"the neural learner reads at most {MAX_INPUTS:,} numbers and names, and this problem has "
            f"{width:,}; use `state` to pick those that matter"
        )
    if problem.n_actions > MAX_ACTIONS:
        raise InputError(
            f"the neural learner takes at most {MAX_ACTIONS:,} actions, not {problem.n_actions:,}"
        )
    return [*map(_kind, features), *[FeatureKind()] * reads_values]


def _kind(feature: Feature) -> FeatureKind:
    if feature.words:
        return FeatureKind("categorical", feature.low, feature.high, len(feature.words))
    return FeatureKind("whole" if feature.kind == "whole" else "continuous", feature.low, feature.high)


def replay_of(log: Dataset, problem: Problem, reader: StateReader, reads_values: bool) -> ReplayBuffer:
    """A log tells nothing of masks, so every action counts as legal in it."""
    states, places = np.unique(np.r_[log.state, log.next_state], return_inverse=True)
    reader = reader if reads_values else StateReader(reader.features, reader.actions)
    inputs = np.array([inputs_of(state, reads_values) for state in reader.logged(log, states, problem)])
    legal = np.ones((len(log), problem.n_actions), np.bool_)
    return ReplayBuffer.from_arrays(
        {
            "x": inputs[places[: len(log)]],
            "action": log.action,
            "reward": log.reward,
            "next_x": inputs[places[len(log) :]],
            "terminated": log.terminated,
            "truncated": np.r_[log.starts_episode[1:], True] & ~log.terminated,
            "legal": legal,
            "next_legal": legal,
        }
    )
