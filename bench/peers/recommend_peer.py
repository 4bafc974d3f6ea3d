"""Benchmark baseline for `adloop recommend`: a pandas merge and group-by.

    python recommend_peer.py make DIR [--users N] [--text] [--shuffle]    write the two files
    python recommend_peer.py run DIR                                      write DIR/pandas.csv

run stops at the Beta parameters and each segment's highest mean: it works out no interval and no
P(best). It prints its times as JSON, without the start of Python and the imports.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

SEGMENTS, ADS = 1000, 10


def make(folder: Path, users: int, text: bool, shuffle: bool, seed: int) -> None:
    rng = np.random.default_rng(seed)
    ids = np.arange(1, users + 1)
    segment = rng.integers(SEGMENTS, size=users)
    rates = rng.uniform(0.01, 0.05, ADS) * rng.lognormal(0, 0.3, (SEGMENTS, ADS))
    displays = rng.integers(11, size=(users, ADS))
    segments = pd.DataFrame({"user": ids, "segment": segment})
    summary = pd.DataFrame(
        {
            "user": ids.repeat(ADS),
            "ad": np.tile(np.arange(1, ADS + 1), users),
            "displays": displays.ravel(),
            "clicks": rng.binomial(displays, rates[segment]).ravel(),
        }
    )
    if text:
        names = np.array([f"u-{n:016x}" for n in rng.integers(1 << 63, size=users)], dtype=object)
        segments["user"], summary["user"] = names, names.repeat(ADS)
        segments["segment"] = pd.Categorical(segment).rename_categories("segment-{}".format)
        summary["ad"] = pd.Categorical(summary["ad"]).rename_categories("banner-{}".format)
    for name, rows in {"segments": segments, "summary": summary}.items():
        ordered = rows.sample(frac=1, random_state=rng) if shuffle else rows
        ordered.to_csv(folder / f"{name}.csv", index=False, header=False)


def run(folder: Path) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    segments = pd.read_csv(folder / "segments.csv", names=["user", "segment"])
    summary = pd.read_csv(folder / "summary.csv", names=["user", "ad", "displays", "clicks"])
    merged = summary.merge(segments, on="user", how="left")
    sums = merged.groupby(["segment", "ad"], as_index=False)[["displays", "clicks"]].sum()
    sums["alpha"], sums["beta"] = 1 + sums.clicks, 1 + sums.displays - sums.clicks
    sums["mean"] = sums.alpha / (sums.alpha + sums.beta)
    sums["best"] = sums["mean"] == sums.groupby("segment")["mean"].transform("max")
    sums.to_csv(folder / "pandas.csv", index=False)
    print(json.dumps({"wall_s": time.perf_counter() - wall, "cpu_s": time.process_time() - cpu}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--users", type=int, default=1_000_000)
    parser.add_argument("--text", action="store_true", help="ids are text, not numbers")
    parser.add_argument("--shuffle", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.action == "make":
        make(args.folder, args.users, args.text, args.shuffle, args.seed)
    else:
        run(args.folder)


if __name__ == "__main__":
    main()
