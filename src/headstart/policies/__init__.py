"""Policies that stand alone: they take raw observations, and can be saved without their problem."""
