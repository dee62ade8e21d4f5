"""The result of `improve`."""

from pathlib import Path

from headstart.files.writing import fill_new_folder, stem_of
from headstart.offline import reporting
from headstart.offline.findings import ImprovementFindings


class Improvement(ImprovementFindings):
    """The `ImprovementFindings` of `improve`, to print or to save."""

    def save(self, out: str | Path | None = None, *, command: str = "") -> Path:
        """Write the report, the policy and the changes to a new folder, and return it."""
        return fill_new_folder(
            out, stem_of(self.log.name), lambda folder: reporting.save(self, folder, command)
        )

    def __str__(self) -> str:
        return reporting.summary(self)

    def __repr__(self) -> str:
        found = (
            repr(self.gain)[1:-1].lower()
            if self.is_better
            else "no gain shown, so the logged behaviour stays"
        )
        return f"<Improvement from {self.steps:,} steps: {found}>"
