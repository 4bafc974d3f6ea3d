"""Removal effects in a Markov chain over a table of paths, solved by SciPy, with no intervals."""

import csv
from collections import Counter

import numpy as np
from peer import Figures, main, timed
from scipy import sparse
from scipy.sparse.linalg import spsolve


def shares(path: str, order: int) -> Figures:
    states: dict[tuple[str, ...], int] = {(): 0}
    moves: Counter[tuple[int, int]] = Counter()
    visits: Counter[int] = Counter()
    wins: Counter[int] = Counter()
    with open(path, newline="") as file:
        for row in csv.DictReader(file):
            touches, won = tuple(row["path"].split(" > ")), int(row["total_conversions"])
            people, at = won + int(row["total_null"]), 0
            visits[0] += people
            for i in range(max(1, len(touches) - order + 1)):
                to = states.setdefault(touches[i : i + order], len(states))
                moves[at, to] += people
                visits[to] += people
                at = to
            wins[at] += won
    size, chances = len(states), [n / visits[at] for (at, _), n in moves.items()]
    steps = sparse.csr_matrix((chances, tuple(zip(*moves, strict=True))), (size, size))
    reward = np.array([wins[state] / visits[state] for state in range(size)])

    def conversion(without: str) -> float:
        alive = np.array([float(without not in state) for state in states])
        return spsolve(sparse.identity(size) - sparse.diags(alive) @ steps, reward * alive)[0]

    whole = conversion("")
    effects = {c: 1 - conversion(c) / whole for c in {c for state in states for c in state}}
    return {channel: effect / sum(effects.values()) for channel, effect in effects.items()}


def solve(path: str, order: str) -> Figures:
    with timed():
        return {"top_share": max(shares(path, int(order)).values())}


if __name__ == "__main__":
    main(solve)
