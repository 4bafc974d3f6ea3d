"""DuckDB's reading, summing and writing of tables. A file's name tells its format."""

import subprocess

import duckdb
from peer import Figures, main, timed

duckdb.execute("SET enable_progress_bar = false")


def one(query: str) -> float:
    return float(duckdb.sql(query).fetchall()[0][0])


def convert(source: str, target: str) -> Figures:
    with timed():
        rows = duckdb.execute(f"COPY (FROM '{source}') TO '{target}'").fetchall()[0][0]
    return {"rows": rows}


def count(source: str) -> Figures:
    return {"rows": one(f"SELECT count(*) FROM '{source}'")}


def archive(database: str) -> Figures:
    """Moves a SQLite table to Parquet. It neither reads the file back nor lets writers in."""
    with timed():
        dump = ["sqlite3", "-csv", "-header", database, ".output t.csv", "SELECT * FROM t"]
        subprocess.run([*dump, "DELETE FROM t"], check=True)
    return convert("t.csv", "t.parquet")


def last_touch(journeys: str) -> Figures:
    with timed():
        total = one(f"""
            SELECT sum(n) FROM (
              SELECT channel, count(*) AS n FROM (
                SELECT arg_max(channel, time) AS channel FROM '{journeys}'
                WHERE converted = 1 GROUP BY journey_id)
              GROUP BY channel)""")
    return {"conversions": total}


if __name__ == "__main__":
    main(convert, count, archive, last_touch)
