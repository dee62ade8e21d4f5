"""A state as plain Python sees it: the raw observation, its features, its legal actions and its advice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from headstart.advice.advice import NO_RULE, Advice, Adviser, Answer, pooled_weights
from headstart.advice.dataset import Dataset
from headstart.arrays import Flags, Floats, Ints
from headstart.problems.labels import Labels
from headstart.problems.problem import NO_ACTION, Problem
from headstart.problems.spaces.coding import decoder_for, encoder_for
from headstart.problems.spaces.features import Features, Values

_MOST_REMEMBERED = 100_000


class Advised(NamedTuple):
    """What all sources say of one state.

    Attributes:
        answers: Each source's, as arrays of one row.
        probabilities: Of each action, if the advice is followed; zeros where it is silent.
        favourite: The first of the likeliest actions, or `NO_ACTION`.
        gist: For each source, its likeliest actions as bits, and the rule behind them.
    """

    answers: tuple[Advice, ...]
    probabilities: Floats
    favourite: int
    gist: tuple[int, ...]

    def draw(self, uniform: float) -> int:
        """An action, given a number from 0 up to 1; `NO_ACTION` where the advice is silent."""
        if self.favourite == NO_ACTION or self.probabilities[self.favourite] == 1:
            return self.favourite
        action = int(self.probabilities.cumsum().searchsorted(uniform, side="right"))
        return action if action < len(self.probabilities) else self.favourite


class State(NamedTuple):
    """What a plain Python agent is given.

    Attributes:
        observation: As the environment gave it.
        features: A value for each of `problem.features.columns`. A value that has a word comes as its number.
        legal: Whether each action may be taken.
    """

    observation: Any
    features: Values
    legal: Flags
    advised: Advised
    raw_action: Any = None  # the advice's own, where actions are continuous

    @property
    def advice(self) -> Floats:
        """The advice's probability of each action; zeros where it is silent."""
        return self.advised.probabilities


@dataclass(frozen=True, eq=False)
class Lookup(Adviser):
    """Asks the arrays of advice that has an entry for each listed state."""

    outline: Advice
    states: Labels

    def ask(self, observation: Any, values: Values, legal: Flags) -> Answer:
        state = self._encode(observation)
        if state not in self._known:
            self._known[state] = Answer(self.outline.rows([state]))
        return self._known[state]

    @cached_property
    def _encode(self) -> Callable[[Any], int]:
        return encoder_for(self.states)

    @cached_property
    def _known(self) -> dict[int, Answer]:
        return {}


@dataclass(frozen=True, eq=False)
class StateReader:
    """Reads states from raw observations, and turns action indices into raw actions."""

    features: Features
    actions: Labels
    advisers: tuple[Adviser, ...] = ()

    @classmethod
    def of(cls, problem: Problem, advice: tuple[Advice, ...]) -> Self:
        advisers = (source.adviser or Lookup(source.rows(slice(None)), problem.states) for source in advice)
        return cls(problem.features, problem.actions, tuple(advisers))

    def read(self, observation: Any, legal: Flags | None) -> State:
        return self.state(observation, self.features.values(observation), legal)

    def state(self, observation: Any, values: Values, legal: Flags | None) -> State:
        """Where no action is `legal`, the advice is not asked."""
        if legal is not None and not len(legal):
            return State(observation, values, ~self._all_legal, self._silence)
        legal = self._all_legal if legal is None else legal
        if not self.advisers:
            return State(observation, values, legal, self._silence)
        answers, raw_actions = zip(
            *[each.ask(observation, values, legal) for each in self.advisers], strict=True
        )
        advised = _pooled(answers, legal.tobytes())
        return State(observation, values, legal, advised, raw_actions[0] if len(answers) == 1 else None)

    def logged(self, log: Dataset, states: Ints, problem: Problem) -> Iterator[State]:
        """Some states of a log. A function is silent in them if their observations cannot be had."""
        if log.features is None:
            observations = problem.states.observations()
            yield from (self.read(observations[state], None) for state in states)
            return
        wholes = {each.name: np.int64 for each in self.features.each if each.kind == "whole"}
        for values in log.features.iloc[states].astype(wholes).itertuples(index=False, name=None):
            yield self.state(self.features.observation(values), values, None)

    def raw_action(self, state: State, action: int) -> Any:
        """On a grid of continuous actions, the advice's own stands for the one that is nearest to it."""
        if state.raw_action is not None and action == state.advised.favourite:
            return state.raw_action
        return self._decode(action)

    @cached_property
    def _decode(self) -> Callable[[int], Any]:
        return decoder_for(self.actions)

    @cached_property
    def _all_legal(self) -> Flags:
        return np.broadcast_to(True, len(self.actions))

    @cached_property
    def _silence(self) -> Advised:
        return _pooled((), self._all_legal.tobytes())


@lru_cache(_MOST_REMEMBERED)
def _pooled(answers: tuple[Advice, ...], mask: bytes) -> Advised:
    legal, gist = np.frombuffer(mask, np.bool_)[np.newaxis], []
    for answer in answers:
        weights = answer.action_weights(legal)[0]
        likeliest = (weights == weights.max()) & (weights > 0)
        rule = NO_RULE if answer.rule_of is None else int(answer.rule_of.max())
        gist += [int.from_bytes(np.packbits(likeliest, bitorder="little").tobytes(), "little"), rule]
    probabilities = pooled_weights(answers, legal)[0]
    probabilities.flags.writeable = False
    favourite = int(probabilities.argmax()) if probabilities.any() else NO_ACTION
    return Advised(answers, probabilities, favourite, tuple(gist))
