"""Vowpal Wabbit, LightGBM and Weka's J48 on a CSV in Avazu's format, each on one thread.

`convert` fills a folder with each tool's own input, in which the first 90% of the rows train and
the rest test. A tool's time runs from reading that to writing its predictions.
J48 needs a JDK, and weka.jar where Debian puts it or at $WEKA_JAR.
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pandas
from peer import Figures, main, timed
from sklearn.metrics import log_loss

WEKA = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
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
VW = {"logistic": ("flat", "-b 20 -l 0.2"), "pairs": ("fields", f"{FTRL} {PAIRS}")}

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
    tree.buildClassifier(load(a[0] + "/train.arff"));
    Instances test = load(a[0] + "/test.arff");
    try (PrintWriter out = new PrintWriter("pred.txt")) {
      for (int i = 0; i < test.numInstances(); i++)
        out.println(tree.distributionForInstance(test.instance(i))[1]);
    }
  }
}"""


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


def convert(path: str, folder: str) -> Figures:
    header, *rows = Path(path).read_text().splitlines(keepends=True)
    os.makedirs(folder)
    os.chdir(folder)
    split = len(rows) - len(rows) // 10
    Path("train.csv").write_text("".join([header, *rows[:split]]))
    Path("test.csv").write_text("".join([header, *rows[split:]]))
    for layout, _ in VW.values():
        write_vw(layout)
    write_arff()
    return {}


def score(folder: str) -> Figures:
    labels = pandas.read_csv(f"{folder}/test.csv", usecols=["click"])["click"]
    predicted = pandas.read_csv("pred.txt", header=None)[0].clip(1e-6, 1 - 1e-6)
    return {"log_loss": log_loss(labels, predicted)}


def run_vw(options: str) -> None:
    from vowpalwabbit import Workspace

    Workspace(f"--quiet {options}").finish()


def vw(folder: str, name: str) -> Figures:
    layout, options = VW[name]
    run_vw("")  # the import
    with timed():
        run_vw(f"-d {folder}/train.{layout} --loss_function logistic -f model {options}")
        run_vw(f"-d {folder}/test.{layout} -t -i model --link logistic -p pred.txt")
    return score(folder)


def vw_predict(folder: str, name: str) -> Figures:
    """Predicts every row."""
    layout, options = VW[name]
    run_vw(f"-d {folder}/train.{layout} --loss_function logistic -f model {options}")
    with timed():
        for part in ("train", "test"):
            run_vw(f"-d {folder}/{part}.{layout} -t -i model --link logistic -p pred.txt")
    return score(folder)


def boosted(folder: str) -> Figures:
    import lightgbm

    def load(part: str) -> tuple[pandas.DataFrame, pandas.Series]:
        kinds = {name: "category" for name in NO_USER if name != "hour"}
        rows = pandas.read_csv(f"{folder}/{part}.csv", usecols=["click", *NO_USER], dtype=kinds)
        rows["hour"] %= 100
        return rows[NO_USER], rows["click"]

    options = {"objective": "binary", "verbose": -1, "num_threads": 1, "seed": 1}
    options |= {"learning_rate": 0.07, "num_leaves": 63, "min_data_per_group": 200}
    options |= {"cat_smooth": 50, "cat_l2": 50}
    with timed():
        model = lightgbm.train(options, lightgbm.Dataset(*load("train")), 200)
        model.predict(load("test")[0], num_threads=1).tofile("pred.txt", sep="\n")
    return score(folder)


def j48(folder: str) -> Figures:
    Path("RunJ48.java").write_text(JAVA)
    subprocess.run(["javac", "-nowarn", "-cp", WEKA, "RunJ48.java"], check=True)
    with timed():
        subprocess.run(["java", "-Xmx4g", "-cp", f"{WEKA}:.", "RunJ48", folder], check=True)
    return score(folder)


if __name__ == "__main__":
    main(convert, vw, vw_predict, boosted, j48)
