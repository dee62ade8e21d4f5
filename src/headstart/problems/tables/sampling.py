"""Steps a table in constant time, by Walker's alias method.

Each distribution is a row of equally likely slots. A slot has two sides: its own outcome, which it
keeps with some chance, and another's. A table gets the simplest sampler that fits it. Each step waits
for the state before it, so next states are packed tightly, and rewards lie apart.
"""

import numpy as np

from headstart.arrays import Flags, Floats, Indices, Ints, Records, read_only
from headstart.engine.contracts import Environment
from headstart.engine.prng import PRNGKey, below, upper_half
from headstart.jit.compiling import Part, index, inline, kernel
from headstart.jit.intrinsics import either

_OUTCOME = np.dtype([("next_state", np.uint32), ("done", np.bool_)], align=True)
# `keep` is the chance of the slot's own outcome, out of 2³². Its lowest two bits say whether each side
# is done, which moves that chance by less than one in 10⁹.
_SLOT = np.dtype([("keep", np.uint32), ("own", np.uint32), ("alias", np.uint32)], align=True)
_ALWAYS = 2**32 - 4
_SMALL_TABLE = 2**18  # slots; below this, padding costs nothing that matters


Outcome = tuple[int, float, bool]  # the next state, the reward, and whether it is done


class Sampler(Part):
    slots: Records
    rewards: Floats

    def draw(self, row: int, key: PRNGKey) -> Outcome:
        raise NotImplementedError


class CertainSampler(Sampler):
    """Rows that have one outcome each."""

    def draw(self, row: int, key: PRNGKey) -> Outcome:
        outcome = self.slots[np.uint64(row)]
        return outcome.next_state, self.rewards[np.uint64(row)], outcome.done


class FairSampler(Sampler):
    """Rows of equally likely outcomes, stored by column: that can be drawn before the row is known."""

    def draw(self, row: int, key: PRNGKey) -> Outcome:
        place = below(key, len(self.slots)), np.uint64(row)
        return self.slots[place].next_state, self.rewards[place], self.slots[place].done


class AliasSampler(Sampler):
    """Rows stored end to end."""

    reward_varies: bool  # within a row; if so there is one for each side of a slot, else one for the row

    def slot_in(self, row: int, key: PRNGKey) -> int:
        raise NotImplementedError

    def draw(self, row: int, key: PRNGKey) -> Outcome:
        place = self.slot_in(row, key)
        slot = self.slots[np.uint64(place)]
        gives_way = upper_half(key) > slot.keep
        reward = self.rewards[np.uint64(2 * place + gives_way if self.reward_varies else row)]
        return either(gives_way, slot.alias, slot.own), reward, (slot.keep >> gives_way) & 1 == 1


class PaddedSampler(AliasSampler):
    """Rows padded to one width."""

    width: int

    def slot_in(self, row: int, key: PRNGKey) -> int:
        return row * self.width + below(key, self.width)


class RaggedSampler(AliasSampler):
    """Rows too different in width to pad."""

    offsets: Ints

    def slot_in(self, row: int, key: PRNGKey) -> int:
        first: int = self.offsets[np.uint64(row)]
        return first + below(key, self.offsets[np.uint64(row + 1)] - first)


class TableEnvironment(Environment):
    moves: Sampler
    starts: Sampler
    actions: int

    def reset(self, key: PRNGKey) -> int:
        if len(self.starts.slots) == 1:  # the episode then need not wait for a random number
            return index(self.starts.slots[0].own)
        return self.starts.draw(0, key)[0]

    def step(self, state: int, action: int, key: PRNGKey) -> tuple[int, float, bool, bool]:
        next_state, reward, done = self.moves.draw(state * self.actions + action, key)
        return next_state, reward, done, False


def sampler(offsets: Ints, probability: Floats, next_state: Indices, reward: Floats, done: Flags) -> Sampler:
    """A sampler for rows of outcomes, padded to one width unless that would waste much memory."""
    rows, width = len(offsets) - 1, int(np.diff(offsets).max())
    is_ragged = rows * width > max(2 * len(reward), _SMALL_TABLE)
    slot_offsets = offsets.copy() if is_ragged else np.arange(rows + 1) * width
    sides, keep = _aliases(offsets, probability, slot_offsets)
    if not is_ragged and (keep == _ALWAYS).all():
        columns = sides[:, 0].reshape(rows, width).T.copy()
        outcomes = np.empty(columns.shape, _OUTCOME)
        outcomes["next_state"], outcomes["done"] = next_state[columns], done[columns]
        if width == 1:
            return CertainSampler(outcomes[0], reward[columns[0]])
        return FairSampler(outcomes, reward[columns])
    slots = _slots(next_state[sides], keep + done[sides[:, 0]] + np.uint32(2) * done[sides[:, 1]])
    row_rewards = reward.take(offsets[:-1], mode="clip")
    varies = bool((np.repeat(row_rewards, np.diff(offsets)) != reward).any())
    rewards = reward[sides.ravel()] if varies else row_rewards
    if is_ragged:
        return RaggedSampler(slots, rewards, varies, slot_offsets)
    return PaddedSampler(slots, rewards, varies, width)


def start_sampler(start: Floats) -> Sampler:
    """A sampler whose one row leads to the start states. It is always of one kind, to compile less."""
    states = np.flatnonzero(start)
    offsets = np.array([0, len(states)])
    sides, keep = _aliases(offsets, start[states], offsets)
    return PaddedSampler(_slots(states[sides], keep), np.zeros(1), False, len(states))


def _slots(next_states: Indices | Ints, keep: Indices) -> Records:
    slots = np.empty(len(keep), _SLOT)
    slots["keep"], (slots["own"], slots["alias"]) = keep, next_states.T
    return slots


def _aliases(offsets: Ints, probability: Floats, slot_offsets: Ints) -> tuple[Indices, Indices]:
    """For each slot, the outcomes on its two sides, and the chance of the first."""
    sides, keep = np.zeros((slot_offsets[-1], 2), np.uint32), np.full(slot_offsets[-1], _ALWAYS, np.uint32)
    share = np.empty(np.diff(slot_offsets).max())
    # Read-only as a table's arrays are, so that one compiled variant serves all callers.
    _fill(sides, keep, read_only(slot_offsets), read_only(probability), read_only(offsets), share)
    return sides, keep


@kernel
def _fill(
    sides: Indices, keep: Indices, slot_offsets: Ints, probability: Floats, offsets: Ints, share: Floats
) -> None:
    for row in range(len(offsets) - 1):
        first, count = offsets[row], offsets[row + 1] - offsets[row]
        if count == 0:
            continue
        begin, end = slot_offsets[row], slot_offsets[row + 1]
        for slot in range(end - begin):
            outcome = first + slot % count  # padding repeats the outcomes, which split their chance
            copies = (end - begin - 1 - slot % count) // count + 1
            sides[begin + slot, 0] = sides[begin + slot, 1] = outcome
            share[slot] = probability[outcome] * (end - begin) / copies
        _top_up(sides[begin:end], keep[begin:end], share)


@inline
def _top_up(sides: Indices, keep: Indices, share: Floats) -> None:
    """Fill each slot that is short of a whole share from the next one that has more."""
    donor = 0
    for slot in range(len(keep)):
        short = slot
        while share[short] < 1 - 1e-12:
            while donor < len(keep) and share[donor] < 1:
                donor += 1
            if donor == len(keep):
                return
            keep[short] -= 4 * int((1 - share[short]) * (_ALWAYS // 4))
            sides[short, 1] = sides[donor, 0]
            share[donor] -= 1 - share[short]
            if donor > slot:
                break
            short = donor  # it has been passed already, and may now be short itself
