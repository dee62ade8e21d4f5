"""The result of `compare`."""

from pathlib import Path

from headstart.files.writing import fill_new_folder
from headstart.studies.comparing import reporting
from headstart.studies.comparing.findings import ComparisonFindings


class Comparison(ComparisonFindings):
    """The `ComparisonFindings` of `compare`, to print or to save."""

    def save(self, out: str | Path | None = None, *, command: str = "") -> Path:
        """Write the report, the plot, the policy and the figures to a new folder, and return it."""
        return fill_new_folder(out, self.problem.name, lambda folder: reporting.save(self, folder, command))

    def __str__(self) -> str:
        return reporting.summary(self)

    def __repr__(self) -> str:
        return f"<Comparison on {self.problem.name}: {self.verdict}>"

    def _repr_html_(self) -> str:
        return reporting.notebook_html(self)
