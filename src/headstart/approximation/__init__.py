"""Reinforcement learning over features: fit a model to the data, and fit values to the model.

Notation: x is a state's features in the user's units, and z is its encoding. γ is the discount.
Nothing is imported here, so that `action_values` loads without JAX.
"""
