"""The audit: where advice is wrong, by the evidence of a run."""
