"""The problems that load by name. Cliff and Maze are maps, and live in `grids`."""
