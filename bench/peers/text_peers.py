"""TF-IDF words and pairs of words with logistic regression, in scikit-learn."""

import pickle
from pathlib import Path

import pandas as pd
from peer import Figures, main, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline


def train(table: str, label: str, model_file: str) -> Figures:
    """Learns from seven tenths of the rows, and scores the rest."""
    with timed():
        rows = pd.read_csv(table)
        early, late = rows[: len(rows) * 7 // 10], rows[len(rows) * 7 // 10 :]
        model = make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
            LogisticRegression(C=4, solver="liblinear", class_weight="balanced", random_state=0),
        )
        Path(model_file).write_bytes(pickle.dumps(model.fit(early.text, early[label])))
        return {"auc": roc_auc_score(late[label], model.predict_proba(late.text)[:, 1])}


def screen(table: str, model_file: str) -> Figures:
    with timed():
        rows = pd.read_csv(table)
        risk = pickle.loads(Path(model_file).read_bytes()).predict_proba(rows.text)[:, 1]
        pd.DataFrame({"unsafe_probability": risk, "blocked": risk > 0.5}).to_csv("out.csv")
    return {"auc": roc_auc_score(rows.unsafe, risk)}


if __name__ == "__main__":
    main(train, screen)
