"""Case-based decision theory: remembered cases, and how alike two states are."""
