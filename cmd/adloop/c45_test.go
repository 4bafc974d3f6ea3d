package main

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/testdata"
)

// A j48Run is what Weka's J48 made of a data set.
type j48Run struct {
	Root          string `json:"root_attribute"`
	Leaves        int
	Nodes         int `json:"tree_size"`
	Accuracy      float64
	Tree          []string
	Classes       string `json:"predicted_class_index"`
	Probabilities string `json:"predicted_class_probability"`
}

type j48Data struct {
	File, Target     string
	Classes          []string
	Categorical      []string `json:"nominal_though_all_digits"`
	Pruned, Unpruned struct{ Full, Split j48Run }
}

func TestTreesEqualWekas(t *testing.T) {
	t.Parallel()
	var expected struct{ Datasets map[string]j48Data }
	if text, err := os.ReadFile(testdata.Path(t, "expected/c45_expected.json")); err != nil {
		t.Fatal(err)
	} else if err := json.Unmarshal(text, &expected); err != nil || len(expected.Datasets) != 10 {
		t.Fatalf("%d data sets: %v", len(expected.Datasets), err)
	}
	for name, data := range expected.Datasets {
		for prune, want := range map[string]struct{ Full, Split j48Run }{"classic": data.Pruned, "none": data.Unpruned} {
			t.Run(name+"/"+prune, func(t *testing.T) {
				dir, file := t.TempDir(), testdata.Path(t, "data/ctr/c45/"+data.File)
				train := func(args ...string) []string {
					args = append(args, "--model", "c45", "--prune", prune, "--label", data.Target, "--out", "tree.bin")
					for _, column := range data.Categorical {
						args = append(args, "--categorical", column)
					}
					return append([]string{"ctr", "train"}, args...)
				}
				expect(t, dir, train(file, "--holdout", "0"), want.Full.conditions()...)
				if want.Full.Tree != nil {
					compareLeaves(t, showTree(t, dir), want.Full.Tree, prune == "classic")
				}
				if name == "avazu-400" && prune == "none" { // there J48 knew the test rows' values
					return
				}
				unseen := holdOutEveryThirdRow(t, file, dir)
				scores := run(t, dir, train("train.csv", "--test", "test.csv", "--json")...)
				// J48 has an empty leaf, too, for each value that only the test rows have.
				showTree(t, dir).walk(nil, func(n shownNode, _ []string) {
					if n.Branches != nil {
						if column, _, nominal := strings.Cut(n.Branches[0].Condition, " = "); nominal {
							want.Split.Leaves, want.Split.Nodes = want.Split.Leaves-unseen[column], want.Split.Nodes-unseen[column]
						}
					}
				})
				if err := holds(string(scores), want.Split.conditions()); err != nil {
					t.Error(err)
				}
				comparePredictions(t, run(t, dir, "ctr", "predict", "tree.bin", "test.csv"), want.Split, data.Classes)
			})
		}
	}
}

func (r j48Run) conditions() []string {
	root := r.Root
	if root == "" {
		root = "null"
	}
	return []string{
		"root=" + root, fmt.Sprint("leaves=", r.Leaves), fmt.Sprint("nodes=", r.Nodes),
		fmt.Sprint("accuracy>", r.Accuracy-1e-5), fmt.Sprint("accuracy<", r.Accuracy+1e-5),
	}
}

// holdOutEveryThirdRow writes train.csv and test.csv, and counts by column the values that only the latter has.
func holdOutEveryThirdRow(t *testing.T, file, dir string) (unseen map[string]int) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	lines := slices.Collect(strings.Lines(string(text)))
	parts := map[string]string{"train.csv": lines[0], "test.csv": lines[0]}
	for i, line := range lines[1:] {
		parts[[]string{"train.csv", "train.csv", "test.csv"}[i%3]] += line
	}
	unseen, seen := map[string]int{}, map[[2]string]bool{}
	for _, name := range []string{"train.csv", "test.csv"} {
		rows, err := csv.NewReader(strings.NewReader(parts[name])).ReadAll()
		if err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(parts[name]), 0o600)); err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			for i, cell := range row {
				if name == "test.csv" && cell != "?" && !seen[[2]string{rows[0][i], cell}] {
					unseen[rows[0][i]]++
				}
				seen[[2]string{rows[0][i], cell}] = true
			}
		}
	}
	return unseen
}

type shownNode struct {
	Condition, Likeliest string
	Rows                 float64
	Branches             []shownNode
}

func showTree(t *testing.T, dir string) shownNode {
	var shown struct{ Tree shownNode }
	if err := json.Unmarshal(run(t, dir, "ctr", "show", "tree.bin", "--top", "0", "--json"), &shown); err != nil {
		t.Fatal(err)
	}
	return shown.Tree
}

func (n shownNode) walk(path []string, visit func(n shownNode, path []string)) {
	visit(n, path)
	for _, b := range n.Branches {
		b.walk(append(path, b.Condition), visit)
	}
}

var j48Line = regexp.MustCompile(`^((?:\|   )*)(.*?)(?:: (.*) \(([\d.]+)(?:/[\d.]+)?\))?$`)

// compareLeaves checks each leaf's path, class and rows and, if ordered, that the leaves come in J48's order.
func compareLeaves(t *testing.T, tree shownNode, j48 []string, ordered bool) {
	var got, want, path []string
	tree.walk(nil, func(n shownNode, path []string) {
		if n.Branches == nil {
			got = append(got, fmt.Sprintf("%s: %s %.2f", strings.Join(path, ", "), n.Likeliest, math.Round(100*n.Rows+1e-6)/100))
		}
	})
	for _, line := range j48 {
		m := j48Line.FindStringSubmatch(line)
		if path = append(path[:len(m[1])/4], m[2]); m[3] != "" {
			rows, _ := strconv.ParseFloat(m[4], 64)
			want = append(want, fmt.Sprintf("%s: %s %.2f", strings.Join(path, ", "), m[3], rows))
		}
	}
	if !ordered {
		slices.Sort(got)
		slices.Sort(want)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func comparePredictions(t *testing.T, out []byte, want j48Run, classes []string) {
	rows, err := csv.NewReader(strings.NewReader(string(out))).ReadAll()
	indexes, probabilities := strings.Fields(want.Classes), strings.Fields(want.Probabilities)
	if err != nil || len(rows) != len(indexes)+1 {
		t.Fatalf("got %d lines for %d rows: %v", len(rows), len(indexes), err)
	}
	for i, row := range rows[1:] {
		class, _ := strconv.Atoi(indexes[i])
		p, _ := strconv.ParseFloat(probabilities[i], 64)
		if classes[class] == "0" || classes[class] == "no" { // the probability is then that of a click
			p = 1 - p
		}
		if got, err := strconv.ParseFloat(row[2], 64); err != nil || row[1] != classes[class] || math.Abs(got-p) > 2e-6 {
			t.Errorf("got %v, want %s at %v", row, classes[class], p)
		}
	}
}

func TestTheSmoothTreePredictsRealClicks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	expect(t, dir, []string{"ctr", "train", testdata.Path(t, "data/ctr/avazu.csv.gz"), "--model", "c45", "--out", "tree.bin"}, "log_loss<0.427", "auc>0.69", "f1>0.35")
	expect(t, dir, []string{"ctr", "show", "tree.bin", "--top", "2"}, "rules.#=2", "rules.0.lift>2", "rules.1.lift<0.2", "tree.branches.#=2", "tree.more_branches>100")
}
