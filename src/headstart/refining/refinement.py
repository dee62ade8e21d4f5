"""The result of `refine`."""

from pathlib import Path

from headstart.files.writing import fill_new_folder, stem_of
from headstart.refining import reporting
from headstart.refining.findings import RefinementFindings


class Refinement(RefinementFindings):
    """The `RefinementFindings` of `refine`, to print or to save."""

    def save(self, out: str | Path | None = None, *, command: str = "") -> Path:
        """Write the sheet, the edits and the report to a new folder, and return it."""
        return fill_new_folder(out, stem_of(self.name), lambda folder: reporting.save(self, folder, command))

    def __str__(self) -> str:
        return reporting.summary(self)

    def __repr__(self) -> str:
        gain = repr(self.gain)[1:-1].lower()
        return f"<Refinement: {len(self.rules):,} rules, {len(self.edits):,} edits, {gain}>"
