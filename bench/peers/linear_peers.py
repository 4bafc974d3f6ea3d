"""Regressions, trees and scores in scikit-learn."""

import numpy as np
import pandas as pd
from peer import Figures, main, timed
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier


def read_examples(path: str) -> tuple[pd.DataFrame, pd.Series]:
    rows = pd.read_csv(path)
    return rows.drop(columns="label"), rows.label


def fit(path: str) -> Figures:
    cells, labels = read_examples(path)
    features = OneHotEncoder().fit_transform(cells)
    with timed():
        model = LogisticRegression(C=1, max_iter=1000).fit(features, labels)
    return {"log_loss": log_loss(labels, model.predict_proba(features))}


def one_pass(path: str) -> Figures:
    cells, labels = read_examples(path)
    features = OneHotEncoder().fit_transform(cells)
    model = SGDClassifier("log_loss", learning_rate="constant", eta0=0.02, shuffle=False)
    with timed():
        model.partial_fit(features, labels, classes=[0, 1])
    return {"log_loss": log_loss(labels, model.predict_proba(features))}


def tree(path: str) -> Figures:
    cells, labels = read_examples(path)
    with timed():
        model = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=50).fit(cells, labels)
    return {"log_loss": log_loss(labels, model.predict_proba(cells))}


def auc(path: str) -> Figures:
    cells, labels = read_examples(path)
    scores = cells.sum(axis=1).to_numpy(float)
    with timed():
        return {"auc": roc_auc_score(labels, scores)}


def clicks(log: str) -> Figures:
    """Learns from an exported log which ads and segments get clicks, and scores its end."""
    columns = ["campaign_id", "candidate_id", "segment"]
    with timed():
        rows = pd.read_csv(log, usecols=[*columns, "impression", "click"], keep_default_na=False)
        rows = rows[rows.impression == 1]
        features, split = OneHotEncoder().fit_transform(rows[columns]), len(rows) * 3 // 4
        model = LogisticRegression(C=0.1).fit(features[:split], rows.click[:split])
        return {"log_loss": log_loss(rows.click[split:], model.predict_proba(features[split:]))}


def channels(path: str) -> Figures:
    """Regresses conversions on the counts of touches and the controls, once, with no intervals."""
    with timed():
        rows = pd.read_csv(path)
        counts = rows.groupby(["journey_id", "channel"]).size().unstack(fill_value=0)
        journeys = rows.drop_duplicates("journey_id").set_index("journey_id").loc[counts.index]
        features = np.hstack([counts, journeys.iloc[:, 5:]])
        labels, split = journeys.converted, len(journeys) * 7 // 10
        model = LogisticRegression(max_iter=500).fit(features[:split], labels[:split])
        return {"auc": roc_auc_score(labels[split:], model.decision_function(features[split:]))}


if __name__ == "__main__":
    main(fit, one_pass, tree, auc, clicks, channels)
