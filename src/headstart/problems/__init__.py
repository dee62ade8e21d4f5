"""Decision problems: tables, live environments, simulators and the built-in ones."""
