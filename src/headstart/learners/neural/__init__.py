"""The default learner where states are too many to visit. docs/neural-learner.md explains the method.

inputs   what the networks read of a problem, a state and a log
agent    plays for the explorer, the advice, the incumbent or the challenger
bridge   lets the compiled test of policies call that agent
learner  the settings, and what a run costs
"""
