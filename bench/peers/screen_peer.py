"""Benchmark baseline for `adloop screen`: TF-IDF words and logistic regression in scikit-learn.

    python screen_peer.py train news.csv.gz model.pickle
    python screen_peer.py screen articles.csv model.pickle > screened.csv

It learns from the wiki rows before 2019, as adloop's built-in model does.
"""

import argparse
import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


def train(rows: pd.DataFrame, path: Path) -> None:
    rows = rows[(rows.source == "wiki") & (rows.date < "2019")]
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        LogisticRegression(C=4, solver="liblinear", class_weight="balanced", random_state=0),
    )
    path.write_bytes(pickle.dumps(model.fit(rows.text, rows.unsafe)))


def screen(rows: pd.DataFrame, path: Path) -> None:
    risk = pickle.loads(path.read_bytes()).predict_proba(rows.text)[:, 1]
    result = pd.DataFrame({"unsafe_probability": risk, "blocked": (risk > 0.5).astype(int)})
    result.to_csv(sys.stdout, index_label="row")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["train", "screen"])
    parser.add_argument("table")
    parser.add_argument("model", type=Path)
    args = parser.parse_args()
    rows = pd.read_csv(args.table, keep_default_na=False, low_memory=False)
    {"train": train, "screen": screen}[args.action](rows, args.model)


if __name__ == "__main__":
    main()
