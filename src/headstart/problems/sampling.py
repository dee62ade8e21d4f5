"""Steps a table in constant time, by Walker's alias method.

Each distribution is a row of equally likely slots. A slot keeps its own outcome with some chance,
and otherwise gives that of one other slot, its alias.
"""

import numpy as np

from headstart.arrays import Flags, Floats, Indices, Ints, Record, Records
from headstart.engine.compiling import Part, index, kernel
from headstart.engine.luck import Luck, below, upper_half
from headstart.engine.roles import World

# `target` is twice the next state, plus 1 if the outcome is done. `keep` is a chance, out of 2³² - 1.
_SLOT = np.dtype([("reward", np.float64), ("target", np.uint32), ("keep", np.uint32)], align=True)
_ALWAYS = 2**32 - 1
_SMALL_TABLE = 2**18  # slots; below this, padding costs nothing that matters


class Sampler(Part):
    slots: Records
    alias: Indices  # counted from the start of the row
    offsets: Ints
    width: int  # of every row, which saves a look-up in `offsets`; 0 if they differ

    def draw(self, row: int, luck: Luck) -> Record:
        first, count = row * self.width, self.width
        if count == 0:
            first, count = self.offsets[row], self.offsets[row + 1] - self.offsets[row]
        slot = np.uint64(first + below(luck, count))
        if upper_half(luck) > self.slots[slot].keep:
            slot = np.uint64(first + self.alias[slot])
        return self.slots[slot]


class TableWorld(World):
    moves: Sampler
    starts: Sampler
    actions: int

    def reset(self, luck: Luck) -> int:
        return index(self.starts.draw(0, luck).target >> 1)

    def step(self, state: int, action: int, luck: Luck) -> tuple[int, float, bool, bool]:
        outcome = self.moves.draw(state * self.actions + action, luck)
        return outcome.target >> 1, outcome.reward, outcome.target & 1 == 1, False


def sampler(offsets: Ints, probability: Floats, next_state: Indices, reward: Floats, done: Flags) -> Sampler:
    """A sampler for rows of outcomes, padded to one width unless that would waste much memory."""
    rows, widest = len(offsets) - 1, int(np.diff(offsets).max())
    padded = rows * widest <= max(2 * len(probability), _SMALL_TABLE)
    starts = np.arange(rows + 1) * widest if padded else offsets
    built = Sampler(np.zeros(starts[-1], _SLOT), np.zeros(starts[-1], np.uint32), starts, widest * padded)
    _fill(built, offsets, probability, next_state * np.uint32(2) + done, reward, np.empty(widest))
    return built


@kernel
def _fill(
    built: Sampler, offsets: Ints, probability: Floats, target: Indices, reward: Floats, scratch: Floats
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
            slots[slot].reward, slots[slot].target = reward[outcome], target[outcome]
            slots[slot].keep, share[slot] = _ALWAYS, probability[outcome] * len(slots) / copies

        # Each slot that is short of a full share is topped up by the next one that has too much.
        donor = 0
        for slot in range(len(slots)):
            short = slot
            while share[short] < 1 - 1e-12:
                while donor < len(slots) and share[donor] < 1:
                    donor += 1
                if donor == len(slots):
                    break
                slots[short].keep, alias[short] = share[short] * _ALWAYS, donor
                share[donor] -= 1 - share[short]
                if donor > slot:
                    break
                short = donor  # it has been passed already, and may now be short itself
