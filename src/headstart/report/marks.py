"""Where advice stands and where a policy overrules it, and how every picture shows that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from headstart.advice.advice import Advice
from headstart.arrays import Flags, Floats, Ints

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# They differ in shape as well as in colour.
_STYLES: dict[str, dict[str, Any]] = {
    "stands": {"marker": "o", "facecolors": "none", "edgecolors": "#00b884", "label": "advice stands"},
    "overruled": {"marker": "s", "facecolors": "none", "edgecolors": "#f06a00", "label": "advice overruled"},
    "avoided": {"marker": "x", "color": "#cc4f97", "label": "advised against"},
}


@dataclass(frozen=True)
class AdviceMarks:
    layers: dict[str, Flags]  # states x actions, for each kind of mark
    speaks: Flags  # for each state
    overruled: Flags

    @classmethod
    def of(cls, sources: Sequence[Advice], legal: Flags, policy: Ints, q: Floats) -> Self:
        """Advice stands where any source would take the policy's action, or one of the same value."""
        welcome, preferred, avoided = np.zeros((3, *legal.shape), np.bool_)
        for source in sources:
            takes = source.action_weights(legal) > 0
            welcome |= takes
            if source.preference is not None:
                avoided |= (source.preference < 0) & legal
                only_avoids = (source.preference.max(axis=1) <= 0) & (source.preference.min(axis=1) < 0)
                takes &= ~only_avoids[:, None]
            preferred |= takes
        speaks = np.asarray((welcome | avoided).any(axis=1)) & (policy >= 0)
        chosen = policy[:, None] == np.arange(legal.shape[1])
        as_good = np.isclose(q, np.take_along_axis(q, policy[:, None], axis=1), rtol=1e-12, atol=0)
        overruled = speaks & ~(welcome & (chosen | as_good)).any(axis=1)
        layers = {
            "stands": preferred & ~overruled[:, None],
            "overruled": (preferred | avoided & chosen) & overruled[:, None],
            "avoided": avoided,
        }
        return cls(layers, speaks, overruled)

    @staticmethod
    def draw(ax: "Axes", kind: str, points: Sequence[Any], size: float) -> "Artist":
        """Mark these points as "stands", "overruled" or "avoided"."""
        width = float(np.clip(size**0.5 / 6, 0.5, 1.6))
        return ax.scatter(points[0], points[1], s=size, linewidths=width, zorder=3, **_STYLES[kind])


def add_legend(ax: "Axes", handles: Sequence["Artist"]) -> None:
    """One row above the picture."""
    legend = ax.legend(
        handles=handles,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        frameon=False,
        fontsize=8.5,
        borderaxespad=0.1,
        handletextpad=0.3,
        columnspacing=1,
    )
    for handle in legend.legend_handles:
        if hasattr(handle, "set_sizes"):
            handle.set(sizes=[45], linewidth=1.3)  # type: ignore[union-attr]
