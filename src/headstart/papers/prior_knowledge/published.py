"""The paper's own figures, keyed by the prior's strength. Strength 0 is its run without a prior."""

RUNS = 20  # behind each cell of Tables 1 and 2

# Table 1: the mean and the standard deviation of the score, by the bet in percent.
_PLAIN_GAMBLE = {0.0: (389.7, 121.27)}
GAMBLE = {
    bet: _PLAIN_GAMBLE | dict(zip((0.2, 0.4, 0.6, 0.8, 1.0), cells, strict=True))
    for bet, cells in {
        10: [(327.65, 113.35), (306.75, 98.12), (286.55, 97.50), (277.45, 107.23), (265.95, 66.13)],
        20: [(400.65, 149.68), (355.15, 133.68), (342.25, 128.98), (351.85, 100.52), (320.55, 91.16)],
        40: [(374.0, 129.54), (372.45, 152.95), (423.75, 141.79), (358.5, 123.64), (426.35, 139.19)],
        60: [(355.3, 105.70), (434.75, 149.05), (457.9, 148.20), (440.25, 211.78), (455.75, 172.02)],
    }.items()
}

# Table 2: the mean and the standard deviation of the episode, and the runs that failed.
CLIFF = {
    "helpful": {
        0.0: (300.0, 92.53, 0),
        0.1: (148.0, 155.18, 0),
        0.2: (46.25, 115.57, 0),
        0.3: (21.7, 54.14, 0),
        0.4: (9.85, 6.51, 0),
        0.5: (9.8, 4.88, 0),
        0.6: (8.05, 4.70, 0),
    },
    "harmful": {
        0.0: (300.0, 92.53, 0),
        0.1: (339.1, 92.92, 0),
        0.2: (339.15, 78.83, 0),
        0.3: (364.2, 83.78, 0),
        0.4: (358.05, 77.15, 0),
        0.5: (406.38, 84.06, 7),
        0.6: (439.44, 111.86, 11),
    },
}

# Table 3: the episode of each run, and the route that it ended on, by the route that was advised.
_PLAIN_MAZE = {0.0: ([1783, 1791, 1777, 1780, 1799], 1)}
MAZE = {
    route: _PLAIN_MAZE | dict(zip((1.0, 5.0, 10.0, 20.0, 30.0), cells, strict=True))
    for route, cells in {
        1: [([1987], 1), ([2181], 1), ([1973], 1), ([1405], 1), ([1414], 1)],
        2: [([1818], 1), ([1605], 1), ([1985], 1), ([1593], 2), ([1570], 2)],
        3: [([1846], 1), ([1733], 1), ([1532], 1), ([2387], 3), ([2401], 3)],
    }.items()
}
