"""Offline learning: better policies from a log alone."""
