"""Benchmark baseline for `adloop evaluate`: off-policy estimates with pandas and NumPy.

    python ope_peer.py make log.csv [--rows N] [--seed N]    write a synthetic log
    python ope_peer.py run log.csv                           read it and estimate

Both print JSON. The times that run prints leave out the start of Python and the imports.
"""

import argparse
import json
import time

import numpy as np
import pandas as pd

LAMBDA = 10


def make(path: str, rows: int, seed: int) -> dict[str, object]:
    rng = np.random.default_rng(seed)
    rates = np.array([0.010, 0.012, 0.008, 0.015, 0.009])
    logger = np.array([0.92, 0.02, 0.02, 0.02, 0.02])
    action = rng.choice(5, rows, p=logger)
    target = rng.dirichlet([2, 1, 1, 4, 1], rows)
    model = rates * rng.lognormal(0, 0.2, (rows, 5))
    logged = np.arange(rows), action
    columns = {
        "action": action,
        "reward": (rng.random(rows) < rates[action]).astype(int),
        "propensity": logger[action],
        "target_propensity": target[logged],
        "predicted_reward": model[logged],
        "target_predicted_reward": (target * model).sum(1),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return {"true_value": float((target @ rates).mean())}


def run(path: str) -> dict[str, object]:
    wall, cpu = time.perf_counter(), time.process_time()
    log = pd.read_csv(path)
    w = (log.target_propensity / log.propensity).to_numpy()
    r, q, v = (log[c].to_numpy() for c in ("reward", "predicted_reward", "target_predicted_reward"))
    terms = {
        "ips": w * r,
        "snips": w * r / w.mean(),
        "dm": v,
        "dr": v + w * (r - q),
        "sndr": v + w * (r - q) / w.mean(),
        "switch_dr": v + (w <= LAMBDA) * w * (r - q),
        "dr_shrink": v + LAMBDA * w / (w * w + LAMBDA) * (r - q),
    }
    estimates = {k: {"value": t.mean(), "se": t.std() / len(t) ** 0.5} for k, t in terms.items()}
    return {
        "wall_s": time.perf_counter() - wall,
        "cpu_s": time.process_time() - cpu,
        "estimates": estimates,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "run"])
    parser.add_argument("log")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    result = make(args.log, args.rows, args.seed) if args.action == "make" else run(args.log)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
