"""Where a policy follows advice and where it does not, and how every picture shows that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from headstart.advice.advice import Advice
from headstart.arrays import Flags, Ints

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# They differ in shape as well as in colour.
_STYLES: dict[str, dict[str, Any]] = {
    "followed": {"marker": "o", "facecolors": "none", "edgecolors": "#00b884", "label": "advice followed"},
    "overruled": {"marker": "s", "facecolors": "none", "edgecolors": "#f06a00", "label": "advice overruled"},
    "avoided": {"marker": "x", "color": "#cc4f97", "label": "advised against"},
}


@dataclass(frozen=True)
class AdviceMarks:
    """States x actions that are `preferred` or `avoided`, and the states where that is `overruled`."""

    preferred: Flags
    avoided: Flags
    speaks: Flags
    overruled: Flags

    @classmethod
    def of(cls, sources: Sequence[Advice], legal: Flags, policy: Ints) -> Self:
        """Advice counts as followed where the policy takes an action that any source would."""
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
        return cls(preferred, avoided, speaks, speaks & ~welcome[np.arange(len(policy)), policy])

    @staticmethod
    def draw(ax: "Axes", kind: str, points: Sequence[Any], size: float) -> "Artist":
        """Mark these points as "followed", "overruled" or "avoided"."""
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
