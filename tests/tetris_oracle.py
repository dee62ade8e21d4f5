"""Tetris cell by cell, to check the bits against. A field is a set of (x, y)."""

PIECES = [
    [(0, 0)],
    [(0, 0), (1, 0)],
    [(0, 0), (1, 1)],
    [(0, 0), (1, 0), (1, 1)],
    [(0, 0), (1, 0), (0, 1), (1, 1)],
]


def placed(piece, action):
    turns, column = divmod(action, 6)
    cells = PIECES[piece]
    for _ in range(turns):
        cells = [(y, -x) for x, y in cells]
    left, bottom = min(x for x, _ in cells), min(y for _, y in cells)
    cells = [(x - left + column, y - bottom) for x, y in cells]
    while any(x > 5 for x, _ in cells):
        cells = [(x - 1, y) for x, y in cells]
    return frozenset(cells)


def height(field):
    return max((y + 1 for _, y in field), default=0)


def drop(field, piece, action):
    """The field afterwards, and the lines cleared."""
    cells = {(x, y + height(field)) for x, y in placed(piece, action)}
    while all(y > 0 and (x, y - 1) not in field for x, y in cells):
        cells = {(x, y - 1) for x, y in cells}
    field = field | cells
    full = {y for _, y in cells if all((x, y) in field for x in range(6))}
    return {(x, y - sum(row < y for row in full)) for x, y in field if y not in full}, len(full)


def top_two_rows(field):
    floor = max(height(field) - 2, 0)
    return {(x, y - floor) for x, y in field if y >= floor}


def window_of(field):
    return sum(2 ** (6 * y + x) for x, y in top_two_rows(field))


def field_of(window):
    return {(bit % 6, bit // 6) for bit in range(12) if window >> bit & 1}
