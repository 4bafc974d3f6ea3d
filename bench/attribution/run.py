"""Measures adloop attribute: error against known truth, coverage of intervals, speed and memory.

    python3 bench/attribution/run.py [accuracy] [coverage] [speed] [--flags="--model lstm"]

Run it from the project's root, on Linux. Speed needs PyTorch and pandas in $PYTHON.
"""

import argparse
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median
from typing import Any

PEERS = Path(__file__).resolve().parent.parent / "peers"
BOOSTS = ["0.2", "0.7", "2.2"]


def run(*command: object) -> tuple[Any, float, float]:
    """Returns the JSON that a command prints, its CPU seconds and its peak MB."""
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE)
    assert process.stdout
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return json.loads(printed or "null"), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


class Bench:
    def __init__(self, work: Path, options: argparse.Namespace) -> None:
        self.work, self.options = work, options
        self.adloop = options.adloop or work / "adloop"
        if not options.adloop:
            run("go", "build", "-o", self.adloop, "./cmd/adloop")

    def synth(self, seed: int, *scenario: str) -> Path:
        out = self.work / "journeys"
        run(sys.executable, PEERS / "journeys_synth.py", *scenario, "--seed", seed, "--out", out)
        return out.with_suffix(".csv")

    def attribute(self, file: Path, *flags: object) -> tuple[Any, float, float]:
        return run(self.adloop, "attribute", file, "--json", *flags)

    def scores(self, *scenario: str) -> list[Any]:
        scores, credits = [], self.work / "credits.csv"
        for seed in range(self.options.seed, self.options.seed + 3):
            file = self.synth(seed, *scenario)
            self.attribute(file, "--credits", credits, *shlex.split(self.options.flags))
            scorer, truth = PEERS / "attribution_score.py", file.with_suffix(".truth.csv")
            scores.append(run(sys.executable, scorer, truth, credits, "--min-id", 70000)[0])
        return scores

    def accuracy(self) -> None:
        print("Error a journey, as the mean of three seeds")
        scores = self.scores("long")
        print(
            f"  long {mean(s['journey_mae'] for s in scores):.2%},",
            f"on shares {mean(s['share_mae'] for s in scores):.2%},",
            f"retargeting gets {mean(s['shares']['retargeting']['given'] for s in scores):.2%}",
            flush=True,
        )
        for variant in "", "--betas low", "--withhold 0.1", "--betas low --withhold 0.1":
            errors = []
            for boost in BOOSTS:
                scores = self.scores("two-touch", "--last-touch-boost", boost, *variant.split())
                errors.append(mean(s["journey_mae"] for s in scores))
            each = " / ".join(f"{error:.1%}" for error in errors)
            print(f"  two-touch {variant:27} {each}, mean {mean(errors):.2%}", flush=True)

    def coverage(self) -> None:
        print(f"How often the truth is in the interval, over {self.options.runs} seeds")
        for scenario in "long", "two-touch --withhold 0.1", "two-touch":
            shares, incremental, widths = [], [], []
            for seed in range(self.options.seed, self.options.seed + self.options.runs):
                file = self.synth(seed, *scenario.split(), "--journeys", "20000")
                truth = json.loads(file.with_suffix(".truth.json").read_text())
                result = self.attribute(file)[0]
                touched = truth["credited_conversions"] / truth["conversions"]
                for c in result["channels"]:
                    if c["channel"] in truth["channel_share"]:
                        low, high = c.get("range", (c["low"], c["high"]))
                        shares.append(low <= truth["channel_share"][c["channel"]] * touched <= high)
                        widths.append(high - low)
                part = result["incremental"]
                low, high = part.get("range", (part["low"], part["high"]))
                incremental.append(low <= truth["incremental_fraction"] <= high)
            print(
                f"  {scenario:25} shares {mean(shares):.1%} (mean width {mean(widths):.1%}),",
                f"incremental part {mean(incremental):.0%}",
                flush=True,
            )

    def speed(self) -> None:
        print("CPU seconds, as the median of three runs")
        python = os.environ.get("PYTHON", sys.executable)
        for scenario in "two-touch", "long":
            file, ours, theirs = self.synth(self.options.seed, scenario), [], []
            for _ in range(3):
                ours.append(self.attribute(file)[1])
                theirs.append(run(python, PEERS / "additive_peer.py", file)[0]["fit_cpu_s"])
            print(
                f"  {scenario}: adloop reads, fits twice and gives intervals in",
                f"{median(ours):.2f}; PyTorch fits once in {median(theirs):.2f}",
                flush=True,
            )
        paths = self.paths(1_000_000)
        seconds = [self.attribute(paths, "--model", "markov", "--order", 3)[1] for _ in range(3)]
        print(f"  1M paths at order 3, with intervals: {median(seconds):.2f}", flush=True)
        result, cpu, megabytes = self.attribute(self.repeated(file, 10_000_000))
        print(f"  {result['touches']} touches, one run: {cpu:.1f}, in {megabytes:.0f} MB")

    def paths(self, rows: int) -> Path:
        """Writes paths of about 6 touches over 12 channels."""
        rng, file = random.Random(self.options.seed), self.work / "paths.csv"
        channels = [f"channel{i}" for i in range(12)]
        with file.open("w") as out:
            out.write("path,total_conversions,total_conversion_value,total_null\n")
            for _ in range(rows):
                path = " > ".join(rng.choices(channels, k=1 + int(rng.expovariate(1 / 5.5))))
                won = rng.randrange(3)
                out.write(f"{path},{won},{won * 9 * rng.random():.2f},{rng.randrange(1, 9)}\n")
        return file

    def repeated(self, journeys: Path, rows: int) -> Path:
        """Writes the journeys again and again under new ids."""
        header, *lines = journeys.read_text().splitlines(keepends=True)
        file = self.work / "large.csv"
        with file.open("w") as out:
            out.write(header)
            for copy in range(rows // len(lines) + 1):
                out.write(f"{copy}-".join(["", *lines]))
        return file


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["accuracy", "coverage", "speed"])
    parser.add_argument("--seed", type=int, default=101, help="the first seed")
    parser.add_argument("--runs", type=int, default=40, help="seeds for coverage")
    parser.add_argument("--flags", default="", help="more flags for adloop, under accuracy")
    parser.add_argument("--adloop", help="a binary to use instead of building one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(Path(work), options)
        parts = dict(accuracy=bench.accuracy, coverage=bench.coverage, speed=bench.speed)
        for name in options.parts:
            parts.get(name, lambda: parser.error("the parts are accuracy, coverage and speed"))()


if __name__ == "__main__":
    main()
