"""Off-policy estimates with normal standard errors, as a notebook would compute them."""

import duckdb
import pandas as pd
from peer import Figures, main, timed

LAMBDA = 10


def estimate(log: pd.DataFrame) -> Figures:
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
    errors = {f"{name}_se": t.std() / len(t) ** 0.5 for name, t in terms.items()}
    return {name: t.mean() for name, t in terms.items()} | errors


def with_pandas(path: str) -> Figures:
    with timed():
        return estimate(pd.read_csv(path))


def in_memory(path: str) -> Figures:
    log = pd.read_csv(path)
    with timed():
        return estimate(log)


def with_duckdb(path: str) -> Figures:
    terms = {
        "ips": "w * r",
        "weight": "w",
        "dm": "v",
        "dr": "v + w * (r - q)",
        "switch_dr": f"v + (w <= {LAMBDA})::INT * w * (r - q)",
        "dr_shrink": f"v + {LAMBDA} * w / (w * w + {LAMBDA}) * (r - q)",
    }
    sums = ", ".join(f"avg({t}) AS {name}, stddev({t}) AS {name}_sd" for name, t in terms.items())
    duckdb.execute("SET enable_progress_bar = false")
    with timed():
        result = duckdb.sql(f"""
            SELECT {sums} FROM (
              SELECT target_propensity / propensity AS w, reward AS r,
                predicted_reward AS q, target_predicted_reward AS v FROM '{path}')""")
        return dict(zip(result.columns, result.fetchall()[0], strict=True))


if __name__ == "__main__":
    main(with_pandas, with_duckdb, in_memory)
