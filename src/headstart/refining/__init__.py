"""Gives a rule sheet back, corrected. docs/refining.md explains the method.

columns, lines  a sheet as the search sees it: conditions are sets of classes of values
sheets          the way there from the user's cells, and back
settings/       where the model comes from, and how the result is tested
judges/         what a sheet earns in a model, and where it loses
proposals       the single edits that look best by those losses
search, edits   takes the edits that the model bears out, and keeps the fewest that win most
refine          gets a model, searches it, and tests the result on fresh episodes
"""
