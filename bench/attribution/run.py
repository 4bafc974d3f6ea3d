"""Measures adloop attribute: error against known truth, and coverage of intervals.

    python3 bench/attribution/run.py [accuracy] [coverage] [--flags="--model lstm"]

Run it from the project's root.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

PEERS = Path(__file__).resolve().parent.parent / "peers"
BOOSTS = ["0.2", "0.7", "2.2"]
Result = dict[str, Any]


def run(*command: object) -> Result:
    """Returns the JSON object that a command prints."""
    return json.loads(subprocess.check_output([str(word) for word in command]) or "{}")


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

    def attribute(self, file: Path, *flags: object) -> Result:
        return run(self.adloop, "attribute", file, "--json", *flags)

    def scores(self, *scenario: str) -> list[Result]:
        scores, credits = [], self.work / "credits.csv"
        for seed in range(self.options.seed, self.options.seed + 3):
            file = self.synth(seed, *scenario)
            self.attribute(file, "--credits", credits, *shlex.split(self.options.flags))
            scorer, truth = PEERS / "attribution_score.py", file.with_suffix(".truth.csv")
            scores.append(run(sys.executable, scorer, truth, credits, "--min-id", 70000))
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
                result = self.attribute(file)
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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["accuracy", "coverage"])
    parser.add_argument("--seed", type=int, default=101, help="the first seed")
    parser.add_argument("--runs", type=int, default=40, help="seeds for coverage")
    parser.add_argument("--flags", default="", help="more flags for adloop, under accuracy")
    parser.add_argument("--adloop", help="a binary to use instead of building one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(Path(work), options)
        parts = dict(accuracy=bench.accuracy, coverage=bench.coverage)
        for name in options.parts:
            parts.get(name, lambda: parser.error("the parts are accuracy and coverage"))()


if __name__ == "__main__":
    main()
