"""Transition tables: how they are held, read and stepped."""
