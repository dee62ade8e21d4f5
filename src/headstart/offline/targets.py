"""What any advice or policy would do in the states of a log."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from headstart.advice.loading import sources_of
from headstart.arrays import Floats
from headstart.errors import InputError
from headstart.offline.steps import LoggedSteps
from headstart.policies.logged_policies import LoggedPolicy
from headstart.policies.states import StateReader
from headstart.problems.labels import UNKNOWN, Labels
from headstart.problems.problem import NO_ACTION
from headstart.progress import Progress

_STATES_AT_ONCE = 20_000


def target_chances(log: LoggedSteps, given: Any) -> csr_array:
    """States x actions; zeros where it is silent."""
    parts = []
    with Progress("Asking the policy", len(log.x)) as progress:
        try:
            for part in _asked(log, given):
                parts.append(csr_array(part))
                progress.advance(len(part))
        except InputError as error:
            if "unknown action" not in str(error):
                raise
            raise InputError(
                f"{error}. The log tells only of the actions in it: {log.actions.listed()}"
            ) from None
    return vstack(parts, "csr")


def _asked(log: LoggedSteps, given: Any) -> Iterator[Floats]:
    parts = (log.x[first : first + _STATES_AT_ONCE] for first in range(0, len(log.x), _STATES_AT_ONCE))
    policy = given.to_policy() if hasattr(given, "changes") else given
    if isinstance(policy, LoggedPolicy) and policy.columns is log.columns:
        yield from map(policy.chances, parts)
        return
    sources = sources_of(_as_function(log, given), log.problem)
    for source in sources:
        if source.outline.potential is not None:
            raise InputError(f"{source.name} gives values of states but no actions, so it is not a policy")
    reader, observation = StateReader.of(log.problem, sources), log.columns.observation
    for rows in parts:
        yield np.array(
            [reader.state(observation(each), each, None).advice for each in log.columns.values(rows)]
        )


def _as_function(log: LoggedSteps, given: Any) -> Any:
    """What has an entry for each of a problem's states is looked up by label, as a log may lack some."""
    entries = getattr(given, "policy", given) if not hasattr(given, "to_policy") else given
    if isinstance(entries, list | tuple) and entries and isinstance(entries[0], Real | list):
        entries = np.array(entries)
    if isinstance(entries, np.ndarray):
        rows = entries.tolist()
        entries = dict(enumerate([dict(enumerate(row)) for row in rows] if entries.ndim == 2 else rows))
    if not isinstance(entries, Mapping | pd.Series):
        return given
    answers = [_without_zeros(answer) for _, answer in entries.items()]
    keys = Labels("state", pd.Index([key for key, _ in entries.items()], tupleize_cols=False))

    def label_of(observation: Any) -> Any:
        values = (
            list(observation.values()) if isinstance(observation, dict) else np.ravel(observation).tolist()
        )
        return values[0] if len(values) == 1 else tuple(values)

    def policy(observation: Any) -> Any:
        place = keys.find([label_of(observation)])[0]
        return None if place == UNKNOWN or answers[place] == NO_ACTION else answers[place]

    return policy


def _without_zeros(answer: Any) -> Any:
    """An action that the log lacks does no harm where its probability is 0."""
    if isinstance(answer, Mapping) and abs(sum(answer.values()) - 1) < 1e-6:
        return {action: chance for action, chance in answer.items() if chance}
    return answer
