"""Run adloop ctr and other click-prediction tools on a CSV in Avazu's format, side by side.

The first 90% of the rows train and the last 10% test. Each tool runs on one thread in its own
process. A peer's CPU time runs from reading its input to writing its predictions: it leaves out
Python's start and the conversion of the CSV to the peer's format. adloop's is that of the whole
command. Every log loss and AUC is computed here, from the tool's predictions.

Needs vowpalwabbit, lightgbm, pandas and scikit-learn, and for J48 a JDK and weka.jar.
"""

import argparse
import gzip
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SELF = os.path.abspath(__file__)
FIELDS = (
    "hour C1 banner_pos site_id site_domain site_category app_id app_domain app_category device_id"
    " device_ip device_model device_type device_conn_type C14 C15 C16 C17 C18 C19 C20 C21"
).split()
NO_USER = [f for f in FIELDS if f not in ("device_id", "device_ip")]
FEW_VALUES = [
    f for f in NO_USER if f not in ("site_id", "site_domain", "app_id", "device_model", "C14")
]
SPACES = "abcdefghijklmnopqrstuv"  # one namespace for each field
PAIRS = " ".join(f"-q {a}{b}" for a in "dfgi" for b in "lrsv")  # publisher by ad or device
FTRL = "-b 22 --ftrl --ftrl_alpha 0.05 --ftrl_beta 1 --l1 0.5"

# Each peer's input layout and options.
VW = {"vw_lr": ("flat", "-b 20 -l 0.2"), "vw_ftrl_pairs16": ("fields", f"{FTRL} {PAIRS}")}
ADLOOP = ["logistic", "fm", "c45"]
TOOLS = ["logistic", "vw_lr", "fm", "vw_ftrl_pairs16", "lgbm", "c45", "j48_few_prob"]
SLOW = ["lgbm", "j48_few_prob"]

JAVA = """import java.io.*;
import weka.classifiers.trees.J48;
import weka.core.*;
public class RunJ48 {
  static Instances load(String path) throws IOException {
    Instances d = new Instances(new BufferedReader(new FileReader(path)));
    d.setClassIndex(d.numAttributes() - 1);
    return d;
  }
  public static void main(String[] a) throws Exception {
    J48 tree = new J48();
    tree.setOptions(Utils.splitOptions("-U -A -M 200"));
    tree.buildClassifier(load("train.arff"));
    Instances test = load("test.arff");
    try (PrintWriter out = new PrintWriter("pred.txt")) {
      for (int i = 0; i < test.numInstances(); i++)
        out.println(tree.distributionForInstance(test.instance(i))[1]);
    }
  }
}"""


@dataclass
class Cost:
    cpu_seconds: float
    peak_mb: float


def split(path: str) -> None:
    """Write train.csv and test.csv."""
    opener = gzip.open if path.endswith(".gz") else open
    with opener(path, "rt") as file:
        rows = sum(1 for _ in file) - 1
    with opener(path, "rt") as file:
        header = next(file)
        if header.strip().split(",") != ["id", "click", *FIELDS]:
            sys.exit("the header is not that of Avazu's training file")
        for part, count in (("train", rows - rows // 10), ("test", rows // 10)):
            with open(f"{part}.csv", "w") as out:
                out.write(header)
                out.writelines(itertools.islice(file, count))


def read_rows(part: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each row's label and fields, with the hour of day for the hour."""
    with open(f"{part}.csv") as file:
        next(file)
        for line in file:
            row = line.rstrip("\n").split(",")
            yield row[1], [row[2][6:], *row[3:]]


def write_vw(layout: str) -> None:
    start = " |" if layout == "flat" else ""
    cells = "".join(f" {s}{{}}" if layout == "flat" else f" |{s} {{}}" for s in SPACES)
    for part in ("train", "test"):
        with open(f"{part}.{layout}", "w") as out:
            for click, values in read_rows(part):
                out.write(f"{1 if click == '1' else -1}{start}{cells.format(*values)}\n")


def write_arff() -> None:
    import pandas

    parts = {
        part: pandas.read_csv(f"{part}.csv", usecols=[*FEW_VALUES, "click"], dtype="category")
        for part in ("train", "test")
    }
    for rows in parts.values():
        rows["hour"] = rows["hour"].map(lambda hour: hour[6:])
    header = "@relation clicks\n"
    for name in FEW_VALUES:
        values = dict.fromkeys(v for rows in parts.values() for v in rows[name].unique())
        header += f"@attribute {name} {{{','.join(values)}}}\n"
    for part, rows in parts.items():
        Path(f"{part}.arff").write_text(header + "@attribute click {0,1}\n@data\n")
        rows[[*FEW_VALUES, "click"]].to_csv(f"{part}.arff", mode="a", header=False, index=False)


def run_vw(layout: str, options: str) -> float:
    from vowpalwabbit import Workspace

    start = time.process_time()
    Workspace(f"--quiet -d train.{layout} --loss_function logistic -f model {options}").finish()
    Workspace(f"--quiet -d test.{layout} -t -i model --link logistic -p pred.txt").finish()
    return time.process_time() - start


def run_lightgbm() -> float:
    import lightgbm
    import pandas

    def load(path: str) -> tuple[pandas.DataFrame, pandas.Series]:
        kinds = {name: "category" for name in NO_USER if name != "hour"}
        rows = pandas.read_csv(path, usecols=["click", *NO_USER], dtype=kinds)
        rows["hour"] %= 100
        return rows[NO_USER], rows["click"]

    start = time.process_time()
    options = {"objective": "binary", "verbose": -1, "num_threads": 1, "seed": 1}
    options |= {"learning_rate": 0.07, "num_leaves": 63, "min_data_per_group": 200}
    options |= {"cat_smooth": 50, "cat_l2": 50}
    model = lightgbm.train(options, lightgbm.Dataset(*load("train.csv")), 200)
    model.predict(load("test.csv")[0], num_threads=1).tofile("pred.txt", sep="\n")
    return time.process_time() - start


def score(column: str) -> None:
    """Print the log loss and AUC of pred.txt: a column of a CSV, or else bare numbers."""
    import pandas
    from sklearn.metrics import log_loss, roc_auc_score

    labels = pandas.read_csv("test.csv", usecols=["click"])["click"]
    predicted = pandas.read_csv("pred.txt", header=0 if column else None)[column or 0]
    predicted = predicted.clip(1e-6, 1 - 1e-6)
    print(json.dumps([log_loss(labels, predicted), roc_auc_score(labels, predicted)]))


def child(task: str, argument: str = "") -> None:
    """Do what needs much memory. A process starts with its parent's peak, so that stays small."""
    if task == "score":
        score(argument)
    elif task == "arff":
        write_arff()
    else:
        print(run_lightgbm() if task == "lgbm" else run_vw(*VW[task]))


def measure(*command: str) -> tuple[Cost, str]:
    """Run a command, and return its cost and what it printed."""
    with open("printed.txt", "w") as out, subprocess.Popen(command, stdout=out) as process:
        _, status, use = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    peak = use.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)
    return Cost(use.ru_utime + use.ru_stime, peak), Path("printed.txt").read_text()


def in_child(*arguments: str) -> tuple[Cost, str]:
    return measure(sys.executable, SELF, "--child", *arguments)


def run(tool: str, args: argparse.Namespace) -> Cost:
    """Train and predict once, into pred.txt."""
    if tool in ADLOOP:
        train = [args.adloop, "ctr", "train", args.csv, "--model", tool, "--threads", "1"]
        cost, _ = measure(*train, "--out", "model.bin")
        measure(args.adloop, "ctr", "predict", "model.bin", "test.csv", "--out", "pred.txt")
        return cost
    if tool == "j48_few_prob":
        in_child("arff")
        Path("RunJ48.java").write_text(JAVA)
        measure("javac", "-nowarn", "-cp", args.weka_jar, "RunJ48.java")
        return measure("java", "-Xmx4g", "-cp", f"{args.weka_jar}{os.pathsep}.", "RunJ48")[0]
    if tool in VW and not os.path.exists(f"train.{VW[tool][0]}"):
        write_vw(VW[tool][0])
    cost, printed = in_child(tool)
    return Cost(float(printed), cost.peak_mb)


def print_ratios(costs: dict[str, Cost], losses: dict[str, float]) -> None:
    peers = [tool for tool in losses if tool not in ADLOOP]
    best = min(peers, key=losses.__getitem__, default="")
    for ours, as_fast, as_good in (
        ("logistic", "vw_lr", "vw_lr"),
        ("fm", "vw_ftrl_pairs16", best),
        ("c45", "j48_few_prob", "vw_lr"),
    ):
        if ours in costs and as_fast in costs and as_good in costs:
            print(
                f"{ours}: {costs[ours].cpu_seconds / costs[as_fast].cpu_seconds:.2f} of the CPU and"
                f" {costs[ours].peak_mb / costs[as_fast].peak_mb:.2f} of the memory of {as_fast};"
                f" log loss {losses[ours] - losses[as_good]:+.4f} beside {as_good}"
            )


def main() -> None:
    if sys.argv[1:2] == ["--child"]:
        return child(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=os.path.abspath)
    parser.add_argument("--adloop", type=os.path.abspath, required=True)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--runs", type=int, default=3, help=f"of each tool but {SLOW}, in turns")
    parser.add_argument("--weka-jar", type=os.path.abspath, default="/usr/share/java/weka.jar")
    args = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    runs: dict[str, list[Cost]] = {tool: [] for tool in args.tools}
    losses, aucs = {}, {}
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        split(args.csv)
        for turn, tool in itertools.product(range(args.runs), args.tools):
            if turn == 0 or tool not in SLOW:
                runs[tool].append(run(tool, args))
            if turn == 0:
                _, printed = in_child("score", "probability" if tool in ADLOOP else "")
                losses[tool], aucs[tool] = json.loads(printed)
    costs = {
        tool: Cost(statistics.median(c.cpu_seconds for c in own), max(c.peak_mb for c in own))
        for tool, own in runs.items()
    }
    print(f"{'':18}{'CPU s':>8}{'MB':>8}{'log loss':>10}{'AUC':>8}")
    for tool, cost in costs.items():
        print(
            f"{tool:18}{cost.cpu_seconds:8.2f}{cost.peak_mb:8.0f}"
            f"{losses[tool]:10.4f}{aucs[tool]:8.4f}"
        )
    print_ratios(costs, losses)


if __name__ == "__main__":
    main()
