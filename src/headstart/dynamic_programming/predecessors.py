"""Searches that run against the flow of a table, from states to the pairs that lead to them."""

import numpy as np

from headstart.arrays import Flags, Floats, Indices, Ints
from headstart.dynamic_programming.chains import Moves
from headstart.dynamic_programming.heap import POPPED, Heap
from headstart.dynamic_programming.interrupts import Pulse
from headstart.jit.callbacks import Callback
from headstart.jit.compiling import Part, index, kernel

_FAINTEST, _DEEPEST = 1e-250, -1e300  # keep a gain from vanishing, and a loss from overflowing


class Sources(Part):
    """For each state, the pairs that can lead to it without ending the episode."""

    actions: int
    offsets: Indices
    pair: Indices
    chance: Floats
    ending: Floats  # each pair's chance of ending the episode

    def of(self, state: int) -> range:
        return range(self.offsets[index(state)], self.offsets[index(state + 1)])


class Backward:
    def __init__(self, moves: Moves, pulse: tuple[Callback, Ints]) -> None:
        pairs, outcomes = len(moves.offsets) - 1, len(moves.next_state)
        self._states, self._pulse = pairs // moves.actions, pulse
        offsets, pair = np.zeros(self._states + 2, np.uint32), np.empty(outcomes, np.uint32)
        self._sources = Sources(moves.actions, offsets, pair, np.empty(outcomes), np.zeros(pairs))
        _list_sources(moves, self._sources, *pulse)

    @property
    def ending(self) -> Floats:
        """States x actions: the chance of ending the episode at once."""
        return self._sources.ending.reshape(self._states, -1)

    def lasting(self, allowed: Flags) -> Flags:
        """Of the pairs allowed, those after which an episode can keep to allowed pairs for good."""
        kept = allowed.copy()
        _prune(self._sources, kept.ravel(), kept.sum(axis=1), np.empty(self._states, np.uint32), *self._pulse)
        return kept

    def spread(self, advantage: Floats, discount: float, gain: Floats, least: float, policy: Ints) -> None:
        """Steer `policy` towards the states whose `gain` is above `least`, and raise the gains to match.

        This is Dijkstra's search, taking an outcome that it has not reached yet to gain as much as the
        state it comes from. So a gain crosses a slippery table in one pass, where backups would dilute it.
        """
        tally = np.zeros((advantage.size, 2))
        heap = Heap.empty(self._states)
        _spread(self._sources, advantage.ravel(), discount, gain, least, policy, tally, heap, *self._pulse)


@kernel
def _list_sources(moves: Moves, sources: Sources, beat: Callback, work: Ints) -> None:
    """A counting sort. While it fills a state's list, the next state's offset is its cursor."""
    offsets = sources.offsets
    for outcome in range(len(moves.next_state)):
        offsets[index(moves.next_state[outcome] + 2)] += not moves.done[outcome]
    for state in range(1, len(offsets)):
        offsets[state] += offsets[state - 1]
    for pair in range(len(sources.ending)):
        for outcome in moves.outcomes(pair):
            if moves.done[outcome]:
                sources.ending[pair] += moves.probability[outcome]
            else:
                cursor = index(moves.next_state[outcome] + 1)
                entry = offsets[cursor]
                sources.pair[entry], sources.chance[entry] = pair, moves.probability[outcome]
                offsets[cursor] += 1
        if pair % 1024 == 1023:
            Pulse(beat, work).spend(4 * (moves.offsets[pair] - moves.offsets[pair - 1023]))


@kernel
def _prune(sources: Sources, kept: Flags, choices: Ints, stuck: Indices, beat: Callback, work: Ints) -> None:
    count = 0
    for state in range(len(choices)):
        if choices[state] == 0:
            stuck[count] = state
            count += 1
    while count:
        count -= 1
        entries = sources.of(stuck[count])
        for entry in entries:
            pair = sources.pair[entry]
            if kept[pair]:
                kept[pair], source = False, pair // sources.actions
                choices[source] -= 1
                if choices[source] == 0:
                    stuck[count] = source
                    count += 1
        Pulse(beat, work).spend(4 * len(entries) + 4)


@kernel
def _spread(
    sources: Sources,
    advantage: Floats,
    discount: float,
    gain: Floats,
    least: float,
    policy: Ints,
    tally: Floats,
    heap: Heap,
    beat: Callback,
    work: Ints,
) -> None:
    """`tally` holds each pair's chance of a state already reached, and the gain expected from those."""
    length, actions = 0, index(sources.actions)
    for state in range(len(gain)):
        if gain[state] > least:
            length = heap.lift(length, index(state), gain[state])
    while length:
        state = heap.pop(length)
        length -= 1
        entries = sources.of(state)
        for entry in entries:
            pair, chance = sources.pair[entry], sources.chance[entry]
            source = index(pair // actions)
            if heap.place[source] == POPPED or advantage[pair] == -np.inf:
                continue
            tally[pair, 0] += chance
            tally[pair, 1] += chance * gain[state]
            leaving = 1 - discount + discount * (tally[pair, 0] + sources.ending[pair])
            guess = (advantage[pair] + discount * tally[pair, 1]) / leaving
            guess = max(guess, _FAINTEST if guess > 0 else _DEEPEST)
            if guess > gain[source]:
                gain[source], policy[source] = guess, pair - source * actions
                length = heap.lift(length, source, guess)
        Pulse(beat, work).spend(4 * len(entries) + 32)
