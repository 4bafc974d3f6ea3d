"""Bernoulli bandits in Numba, on one thread. Compilation is not timed."""

import math
from typing import TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray
from peer import Figures, main, timed

Floats: TypeAlias = NDArray[np.float64]

POLICIES = ["epsilon-greedy", "softmax", "ucb1", "thompson"]
GREEDY, SOFTMAX, UCB1, THOMPSON = range(4)


@numba.njit(inline="always")
def leader_of(score: Floats, rng: np.random.Generator) -> int:
    best, ties = 0, 1
    for i in range(1, len(score)):
        if score[i] > score[best]:
            best, ties = i, 1
        elif score[i] == score[best]:
            ties += 1
    if ties > 1:
        skip = int(rng.random() * ties)
        for i in range(best, len(score)):
            if score[i] == score[best]:
                if skip == 0:
                    return i
                skip -= 1
    return best


@numba.njit(error_model="numpy", cache=True)
def simulate(
    policy: int, parameter: float, arms: Floats, horizon: int, rng: np.random.Generator, out: Floats
) -> None:
    """Fills out with the regret of one simulation after another."""
    k, top = len(arms), arms.max()
    n, s, mean, score, cache = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k)
    for sim in range(len(out)):
        n[:], s[:], mean[:], cache[:] = 0.0, 0.0, 0.0, 1.0
        regret = 0.0
        for t in range(horizon):
            if policy == GREEDY:
                a = int(rng.random() * k) if rng.random() < parameter else leader_of(mean, rng)
            elif policy == SOFTMAX:
                u, a = rng.random() * cache.sum(), 0
                while a < k - 1 and u >= cache[a]:
                    u -= cache[a]
                    a += 1
            elif policy == UCB1:
                a = t
                if t >= k:
                    c = math.sqrt(2 * math.log(t))
                    for i in range(k):
                        score[i] = mean[i] + c * cache[i]
                    a = leader_of(score, rng)
            else:
                a, high = 0, -1.0
                for i in range(k):
                    x = rng.beta(1 + s[i], 1 + n[i] - s[i])
                    if x > high:
                        a, high = i, x
            n[a] += 1
            s[a] += rng.random() < arms[a]
            mean[a] = s[a] / n[a]
            if policy == SOFTMAX:
                cache[a] = math.exp(mean[a] / parameter)  # safe while the temperature is over 1/700
            elif policy == UCB1:
                cache[a] = 1 / math.sqrt(n[a])
            regret += top - arms[a]
        out[sim] = regret


def play(spec: str, rates: str, sims: str, horizon: str, seed: str) -> Figures:
    name, _, number = spec.partition(":")
    policy, parameter = POLICIES.index(name), float(number or 0)
    arms, regrets = np.array(rates.split(","), dtype=float), np.empty(int(sims))
    rng = np.random.Generator(np.random.SFC64(int(seed)))
    simulate(policy, parameter, arms, 1, rng, regrets[:1])
    with timed():
        simulate(policy, parameter, arms, int(horizon), rng, regrets)
    return {"mean_regret": regrets.mean()}


if __name__ == "__main__":
    main(play)
