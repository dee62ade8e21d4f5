"""Steps a table in constant time, by Walker's alias method.

Each distribution is a row of equally likely slots. A slot has two sides: its own outcome, which it
keeps with some chance, and another's. A table gets the simplest sampler that fits it.
"""

import numpy as np

from headstart.arrays import Flags, Floats, Indices, Ints, Record, Records, read_only
from headstart.engine.contracts import Environment
from headstart.engine.prng import PRNGKey, below, upper_half
from headstart.jit.compiling import Part, index, inline, kernel
from headstart.jit.intrinsics import either

# `keep` is the chance that a slot keeps this outcome, out of 2³² - 1. Its lowest bit says `done`,
# which holds an outcome to 16 bytes and moves that chance by less than one in 10⁹.
_OUTCOME = np.dtype([("reward", np.float64), ("next_state", np.uint32), ("keep", np.uint32)], align=True)
_ALWAYS = 2**32 - 2
_SMALL_TABLE = 2**18  # slots; below this, padding costs nothing that matters


Outcome = tuple[int, float, bool]  # the next state, the reward, and whether it is done


class Sampler(Part):
    slots: Records

    def draw(self, row: int, key: PRNGKey) -> Outcome:
        raise NotImplementedError


class CertainSampler(Sampler):
    """Rows that have one outcome each."""

    def draw(self, row: int, key: PRNGKey) -> Outcome:
        return _read(self.slots[np.uint64(row)])


class FairSampler(Sampler):
    """Rows of equally likely outcomes, stored by column: that can be drawn before the row is known."""

    def draw(self, row: int, key: PRNGKey) -> Outcome:
        return _read(self.slots[below(key, len(self.slots)), np.uint64(row)])


class PaddedSampler(Sampler):
    """Rows padded to one width, and stored by column."""

    def draw(self, row: int, key: PRNGKey) -> Outcome:
        return _side(self.slots[below(key, len(self.slots)), np.uint64(row)], key)


class RaggedSampler(Sampler):
    """Rows too different in width to pad, stored end to end."""

    offsets: Ints

    def draw(self, row: int, key: PRNGKey) -> Outcome:
        first = self.offsets[row]
        return _side(self.slots[first + below(key, self.offsets[row + 1] - first)], key)


@inline
def _read(outcome: Record) -> Outcome:
    return outcome.next_state, outcome.reward, outcome.keep & 1 == 1


@inline
def _side(slot: Records, key: PRNGKey) -> Outcome:
    gives_way = upper_half(key) > slot[0].keep
    _, reward, done = _read(slot[index(gives_way)])
    # The next step waits for this state, so both are loaded before the choice is known.
    return either(gives_way, slot[1].next_state, slot[0].next_state), reward, done


class TableEnvironment(Environment):
    moves: Sampler
    starts: Sampler
    actions: int

    def reset(self, key: PRNGKey) -> int:
        if len(self.starts.slots) == 1:  # the episode then need not wait for a random number
            return index(self.starts.slots[0, 0, 0].next_state)
        return self.starts.draw(0, key)[0]

    def step(self, state: int, action: int, key: PRNGKey) -> tuple[int, float, bool, bool]:
        next_state, reward, done = self.moves.draw(state * self.actions + action, key)
        return next_state, reward, done, False


def sampler(offsets: Ints, probability: Floats, next_state: Indices, reward: Floats, done: Flags) -> Sampler:
    """A sampler for rows of outcomes, padded to one width unless that would waste much memory."""
    outcomes = np.empty(len(reward), _OUTCOME)
    outcomes["reward"], outcomes["next_state"] = reward, next_state
    outcomes["keep"] = np.uint32(_ALWAYS) + done
    rows, widest = len(offsets) - 1, int(np.diff(offsets).max())
    if rows * widest > max(2 * len(outcomes), _SMALL_TABLE):
        return RaggedSampler(_slots(outcomes, probability, offsets, offsets), offsets.copy())
    slots = _slots(outcomes, probability, offsets, np.arange(rows + 1) * widest).reshape(rows, widest, 2)
    if widest == 1:
        return CertainSampler(slots[:, 0, 0].copy())
    if (slots["keep"][np.diff(offsets) > 0] >= _ALWAYS).all():
        return FairSampler(slots[:, :, 0].T.copy())
    return PaddedSampler(slots.swapaxes(0, 1).copy())


def start_sampler(start: Floats) -> Sampler:
    """A sampler whose one row leads to the start states. It is always of one kind, to compile less."""
    states = np.flatnonzero(start)
    outcomes = np.zeros(len(states), _OUTCOME)
    outcomes["next_state"], outcomes["keep"] = states, _ALWAYS
    offsets = np.array([0, len(states)])
    return PaddedSampler(_slots(outcomes, start[states], offsets, offsets).reshape(-1, 1, 2))


def _slots(outcomes: Records, probability: Floats, offsets: Ints, slot_offsets: Ints) -> Records:
    slots = np.zeros((slot_offsets[-1], 2), _OUTCOME)
    share = np.empty(np.diff(slot_offsets).max())
    # Read-only as a table's arrays are, so that one compiled variant serves all callers.
    _fill(slots, read_only(slot_offsets), outcomes, read_only(probability), read_only(offsets), share)
    return slots


@kernel
def _fill(
    all_slots: Records,
    slot_offsets: Ints,
    outcomes: Records,
    probability: Floats,
    offsets: Ints,
    share: Floats,
) -> None:
    for row in range(len(offsets) - 1):
        first, count = offsets[row], offsets[row + 1] - offsets[row]
        if count == 0:
            continue
        slots = all_slots[slot_offsets[row] : slot_offsets[row + 1]]
        for slot in range(len(slots)):
            outcome = first + slot % count  # padding repeats the outcomes, which split their chance
            copies = (len(slots) - 1 - slot % count) // count + 1
            slots[slot, 0] = slots[slot, 1] = outcomes[outcome]
            share[slot] = probability[outcome] * len(slots) / copies
        _top_up(slots, share)


@inline
def _top_up(slots: Records, share: Floats) -> None:
    """Fill each slot that is short of a whole share from the next one that has more."""
    donor = 0
    for slot in range(len(slots)):
        short = slot
        while share[short] < 1 - 1e-12:
            while donor < len(slots) and share[donor] < 1:
                donor += 1
            if donor == len(slots):
                return
            slots[short, 0].keep -= 2 * int((1 - share[short]) * (_ALWAYS // 2))
            slots[short, 1] = slots[donor, 0]
            share[donor] -= 1 - share[short]
            if donor > slot:
                break
            short = donor  # it has been passed already, and may now be short itself
