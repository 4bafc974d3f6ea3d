"""A join and a group-by, up to each segment's highest mean: no interval, and no P(best)."""

import duckdb
import pandas as pd
from peer import Figures, main, timed


def with_pandas(segments: str, summary: str) -> Figures:
    with timed():
        merged = pd.read_csv(summary).merge(pd.read_csv(segments), on="user", how="left")
        sums = merged.groupby(["segment", "ad"], as_index=False)[["displays", "clicks"]].sum()
        sums["mean"] = (1 + sums.clicks) / (2 + sums.displays)
        sums["best"] = sums["mean"] == sums.groupby("segment")["mean"].transform("max")
        sums.to_csv("out.csv", index=False)
    return {"clicks": sums.clicks[sums.ad == sums.ad.min()].sum()}


def with_duckdb(segments: str, summary: str) -> Figures:
    duckdb.execute("SET enable_progress_bar = false")
    with timed():
        duckdb.execute(f"""
            COPY (
              SELECT *, mean = max(mean) OVER (PARTITION BY segment) AS best FROM (
                SELECT segment, ad, sum(displays) AS displays, sum(clicks) AS clicks,
                  (1 + sum(clicks)) / (2 + sum(displays)) AS mean
                FROM '{summary}' LEFT JOIN '{segments}' USING ("user") GROUP BY ALL)
            ) TO 'out.csv'""")
    first_ad = duckdb.sql("SELECT sum(clicks) FROM 'out.csv' GROUP BY ad ORDER BY ad")
    return {"clicks": first_ad.fetchall()[0][0]}


if __name__ == "__main__":
    main(with_pandas, with_duckdb)
