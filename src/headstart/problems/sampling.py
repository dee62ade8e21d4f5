"""Steps a table in constant time, by Walker's alias method.

Each distribution is a row of equally likely slots. A slot keeps its own outcome with some chance,
and otherwise gives that of one other slot, its alias.
"""

import numpy as np

from headstart.arrays import Flags, Floats, Indices, Ints, Record, Records
from headstart.engine.compiling import Part, index, kernel
from headstart.engine.luck import Luck, below, upper_half
from headstart.engine.roles import World

# `keep` is the chance that a slot keeps its outcome, out of 2³² - 1. Its lowest bit says `done`,
# which keeps a slot to 16 bytes and moves that chance by less than one in 10⁹.
_SLOT = np.dtype([("reward", np.float64), ("next_state", np.uint32), ("keep", np.uint32)], align=True)
_ALWAYS = 2**32 - 2
_SMALL_TABLE = 2**18  # slots; below this, padding costs nothing that matters


class Sampler(Part):
    """Rows that have one outcome each, so that there is nothing to draw."""

    slots: Records

    def draw(self, row: int, luck: Luck) -> Record:
        return self.slots[np.uint64(row)]


class EvenSampler(Sampler):
    """Rows of one width, stored by column: the column can be drawn before the row is known."""

    alias: Indices

    def draw(self, row: int, luck: Luck) -> Record:
        column, row = below(luck, len(self.slots)), index(row)
        if upper_half(luck) > self.slots[column, row].keep:
            column = self.alias[column, row]
        return self.slots[column, row]


class RaggedSampler(Sampler):
    """Rows too different in width to pad, stored end to end."""

    alias: Indices
    offsets: Ints

    def draw(self, row: int, luck: Luck) -> Record:
        first = self.offsets[row]
        slot = first + below(luck, self.offsets[row + 1] - first)
        if upper_half(luck) > self.slots[slot].keep:
            slot = first + self.alias[slot]
        return self.slots[slot]


class TableWorld(World):
    moves: Sampler
    starts: Sampler
    actions: int

    def reset(self, luck: Luck) -> int:
        return index(self.starts.draw(0, luck).next_state)

    def step(self, state: int, action: int, luck: Luck) -> tuple[int, float, bool, bool]:
        outcome = self.moves.draw(state * self.actions + action, luck)
        return outcome.next_state, outcome.reward, outcome.keep & 1 == 1, False


def sampler(offsets: Ints, probability: Floats, next_state: Indices, reward: Floats, done: Flags) -> Sampler:
    """A sampler for rows of outcomes, padded to one width unless that would waste much memory."""
    rows, widest = len(offsets) - 1, int(np.diff(offsets).max())
    padded = rows * widest <= max(2 * len(probability), _SMALL_TABLE)
    starts = np.arange(rows + 1) * widest if padded else offsets
    slots, alias = np.zeros(starts[-1], _SLOT), np.zeros(starts[-1], np.uint32)
    built = RaggedSampler(slots, alias, starts)
    _fill(built, offsets, probability, next_state, reward, done, np.empty(widest))
    if not padded:
        return built
    if widest == 1:
        return Sampler(slots)
    return EvenSampler(slots.reshape(rows, widest).T.copy(), alias.reshape(rows, widest).T.copy())


@kernel
def _fill(
    built: RaggedSampler,
    offsets: Ints,
    probability: Floats,
    next_state: Indices,
    reward: Floats,
    done: Flags,
    scratch: Floats,
) -> None:
    for row in range(len(offsets) - 1):
        first, count = offsets[row], offsets[row + 1] - offsets[row]
        if count == 0:
            continue
        begin, end = built.offsets[row], built.offsets[row + 1]
        slots, alias, share = built.slots[begin:end], built.alias[begin:end], scratch[: end - begin]
        for slot in range(len(slots)):
            outcome = first + slot % count  # padding repeats the outcomes, which split their chance
            copies = (len(slots) - 1 - slot % count) // count + 1
            slots[slot].reward, slots[slot].next_state = reward[outcome], next_state[outcome]
            slots[slot].keep, share[slot] = (
                _ALWAYS + done[outcome],
                probability[outcome] * len(slots) / copies,
            )

        # Each slot that is short of a full share is topped up by the next one that has too much.
        donor = 0
        for slot in range(len(slots)):
            short = slot
            while share[short] < 1 - 1e-12:
                while donor < len(slots) and share[donor] < 1:
                    donor += 1
                if donor == len(slots):
                    break
                slots[short].keep -= 2 * int((1 - share[short]) * (_ALWAYS // 2))
                alias[short] = donor
                share[donor] -= 1 - share[short]
                if donor > slot:
                    break
                short = donor  # it has been passed already, and may now be short itself
