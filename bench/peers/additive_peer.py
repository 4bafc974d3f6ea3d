"""The additive attribution model in PyTorch: one fit to 70% of the journeys, with no intervals.

Reading the file is not timed.
"""

import math

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from peer import Figures, main, timed
from sklearn.metrics import roc_auc_score

KNOTS = np.log1p([0, 1, 2, 4, 8, 16, 32])
PRIORS = dict(mean=2, level=1.5, step=0.5, tilt=0.3, fresh=1, repeat=0.5, w=3)


def hats(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A piecewise linear basis with a column for each knot."""
    return np.stack([np.interp(x, knots, row) for row in np.eye(len(knots))], -1)


def controls(journeys: pd.DataFrame) -> np.ndarray:
    columns = [np.zeros((len(journeys), 1))]
    for name in journeys.columns[6:]:
        column = journeys[name]
        if column.nunique() <= 10 or not pd.api.types.is_numeric_dtype(column):
            columns.append(pd.get_dummies(column, drop_first=True).to_numpy(float))
        else:
            columns.append(hats(column, np.unique(column.quantile(np.linspace(0, 1, 9)))))
    return np.hstack(columns)


def fit(path: str) -> Figures:
    torch.set_num_threads(1)
    rows = pd.read_csv(path, keep_default_na=False)
    rows = rows[rows.journey_id < 0.7 * rows.journey_id.nunique()]
    journeys, touches = rows.drop_duplicates("journey_id"), rows[rows.channel != ""]
    codes, names = pd.factorize(touches.channel, sort=True)
    waits = pd.to_datetime(touches.end_time) - pd.to_datetime(touches.time)
    age = waits.dt.total_seconds().to_numpy() / 86400
    key = touches.journey_id.to_numpy() * len(names) + codes
    channel, journey = torch.tensor(codes), torch.tensor(touches.journey_id.to_numpy())
    basis, fresh = torch.tensor(hats(np.log1p(age), KNOTS)), torch.tensor(np.exp(-24 * age))
    log_age = torch.tensor(np.log1p(age) - np.log1p(age).mean())
    log_count = torch.tensor(np.log(np.bincount(key)[key]))
    x, y = torch.tensor(controls(journeys)), torch.tensor(journeys.converted.to_numpy(float))

    sizes = dict(mean=1, step=len(KNOTS) - 1, repeat=1, w=x.shape[1], bias=1)
    sizes.update(level=len(names), tilt=len(names), fresh=len(names))
    p = {k: torch.zeros(n, dtype=torch.float64, requires_grad=True) for k, n in sizes.items()}
    p["bias"].data += math.log(y.mean() / (1 - y.mean())) - 1
    optimiser = torch.optim.LBFGS(
        p.values(), max_iter=400, tolerance_change=1e-9, line_search_fn="strong_wolfe"
    )

    def logits() -> torch.Tensor:
        curve = torch.cat([p["step"].new_zeros(1), p["step"].cumsum(0)])
        shared = p["mean"] - 1 + basis @ (curve - curve.mean()) - p["repeat"] * log_count
        own = p["level"][channel] + p["tilt"][channel] * log_age + p["fresh"][channel] * fresh
        return (x @ p["w"] + p["bias"]).index_add(0, journey, torch.exp(shared + own))

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        penalty = sum((p[k] / sd).square().sum() for k, sd in PRIORS.items()) / 2
        loss = (F.binary_cross_entropy_with_logits(logits(), y, reduction="sum") + penalty) / 1000
        loss.backward()
        return loss

    with timed():
        optimiser.step(step)
    return {"auc": roc_auc_score(y, logits().detach())}


if __name__ == "__main__":
    main(fit)
