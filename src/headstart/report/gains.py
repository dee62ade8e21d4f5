"""A gain in words."""

import math

from headstart.evaluation.evaluating import unanimous
from headstart.evaluation.gain import Gain
from headstart.report.text import format_cell


def gain_in_words(gain: Gain, old: str, new: str, discount: float) -> str:
    """`old` and `new` each open a clause, as "Your advice earns" does. Plain returns come first."""
    before, after = gain.before, gain.after
    discounted = change_in_words(gain.value, gain.interval, gain.episodes)
    if not math.isfinite(gain.episode_return):
        worth = (
            f"{old} {format_cell(before.value)} at discount {discount:g}. {new} {format_cell(after.value)}"
        )
        return f"{worth}: {discounted}."
    plain = change_in_words(gain.episode_return, gain.episode_return_interval, gain.episodes)
    earned = format_cell(before.episode_return), format_cell(after.episode_return)
    if discount == 0 and gain.value == gain.episode_return:
        return f"{old} {earned[0]} a decision. {new} {earned[1]}: {plain}."
    text = f"{old} {earned[0]} an episode. {new} {earned[1]}: {plain}."
    if discount == 1:
        return text
    values = f"{format_cell(before.value)} and {format_cell(after.value)}"
    return f"{text}\nAt discount {discount:g}, they are worth {values}: {discounted}."


def worth_in_words(gain: Gain, discount: float) -> str:
    """What the old policy earns."""
    if not math.isfinite(gain.episode_return):
        return f"{format_cell(gain.before.value)} at discount {discount:g}"
    is_one_step = discount == 0 and gain.before.value == gain.before.episode_return
    return f"{format_cell(gain.before.episode_return)} {'a decision' if is_one_step else 'an episode'}"


def change_in_words(size: float, interval: tuple[float, float], episodes: int) -> str:
    low, high = interval
    how = f"95% interval {format_cell(low)} to {format_cell(high)}" if low < high else unanimous(episodes)
    return f"a gain of {format_cell(size)} ({how if episodes else 'exact'})"
