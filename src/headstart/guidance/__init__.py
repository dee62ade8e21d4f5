"""How advice is used: priors, shaping and a preference that fades."""
