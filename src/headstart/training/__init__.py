"""A batch of runs that differ only in their seeds, and the budget that it is trained through."""
