package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/testdata"
)

func writeLines(t *testing.T, dir, name string, lines ...string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

// The limit is below Vowpal Wabbit's 0.428 with pairs and LightGBM's 0.435 on the same split.
func TestHashedModelsOnAvazu(t *testing.T) {
	for _, model := range []string{"logistic", "fm"} {
		expect(t, t.TempDir(), []string{"ctr", "train", testdata.Path(t, "data/ctr/avazu.csv.gz"), "--model", model},
			"rows=35988", "test_rows=3998", "log_loss<0.427", "auc>0.69", "constant.log_loss>0.4584", "constant.log_loss<0.4586", "dropped.#=1", "dropped.0.name=id", "columns.#=23")
	}
}

// criteoLike returns headerless rows in which one count and one hash decide the click, and the least possible log loss of the last tenth.
func criteoLike(rows int) (lines []string, best float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for row := range rows {
		cells, logit := make([]string, 40), -2.5
		for i := 1; i < len(cells); i++ {
			switch count, hash := int(math.Exp(6*rng.Float64()))-1, rng.IntN(6); {
			case i > 37 && rng.IntN(10) > 0 || rng.IntN(10) == 0: // the last cells are mostly empty
			case i <= 13:
				if cells[i] = strconv.Itoa(count); i == 2 {
					logit += 0.4 * math.Log1p(float64(count))
				}
			default:
				if cells[i] = fmt.Sprintf("1e33445%d", hash); i == 20 {
					logit += float64(hash%2) - 0.5
				}
			}
		}
		p := 1 / (1 + math.Exp(-logit))
		if cells[0] = "1"; rng.Float64() > p {
			cells[0], p = "0", 1-p
		}
		if lines = append(lines, strings.Join(cells, "\t")); row >= rows-rows/10 {
			best -= math.Log(p) / float64(rows/10)
		}
	}
	return lines, best
}

func TestCriteosFilesNeedNoFlags(t *testing.T) {
	dir := t.TempDir()
	lines, best := criteoLike(30_000)
	writeLines(t, dir, "train.txt", lines...)
	var unlabelled []string
	for _, line := range lines[27_000:] {
		unlabelled = append(unlabelled, line[2:])
	}
	writeLines(t, dir, "test.txt", unlabelled...)
	for _, model := range []string{"logistic", "fm"} {
		var scores struct {
			LogLoss float64 `json:"log_loss"`
		}
		out := run(t, dir, "ctr", "train", "train.txt", "--model", model, "--out", "m.bin", "--json")
		if err := holds(string(out), []string{"rows=27000", "columns.0.name=I2", "columns.0.kind=number", "columns.1.name=C7", "columns.1.kind=category"}); err != nil {
			t.Error(err)
		}
		if err := json.Unmarshal(out, &scores); err != nil || scores.LogLoss > best+0.02 {
			t.Errorf("%s: the log loss is %.4f, and the least possible %.4f (%v)", model, scores.LogLoss, best, err)
		}
		predicted, err := csv.NewReader(bytes.NewReader(run(t, dir, "ctr", "predict", "m.bin", "test.txt"))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		loss := 0.0
		for i, row := range predicted[1:] {
			p, _ := strconv.ParseFloat(row[2], 64)
			if lines[27_000+i][0] == '0' {
				p = 1 - p
			}
			loss -= math.Log(p) / 3000
		}
		if math.Abs(loss-scores.LogLoss) > 1e-9 {
			t.Errorf("%s: the saved model's predictions have a log loss of %v, not %v", model, loss, scores.LogLoss)
		}
	}
}

func TestResumingAndThreadsChangeNoPrediction(t *testing.T) {
	dir := t.TempDir()
	lines, _ := criteoLike(9000)
	writeLines(t, dir, "all.txt", lines...)
	writeLines(t, dir, "first.txt", lines[:2345]...)
	writeLines(t, dir, "rest.txt", lines[2345:]...)
	for _, model := range []string{"logistic", "fm"} {
		run(t, dir, "ctr", "train", "all.txt", "--model", model, "--holdout", "0", "--threads", "1", "--out", "one.bin")
		run(t, dir, "ctr", "train", "first.txt", "--model", model, "--holdout", "0", "--threads", "3", "--out", "two.bin")
		run(t, dir, "ctr", "train", "rest.txt", "--resume", "two.bin", "--holdout", "0", "--threads", "3", "--out", "two.bin")
		if !bytes.Equal(run(t, dir, "ctr", "predict", "one.bin", "all.txt", "--threads", "1"), run(t, dir, "ctr", "predict", "two.bin", "all.txt", "--threads", "3")) {
			t.Errorf("%s: the predictions differ", model)
		}
	}
}

func TestAWordAmongNumbersIsRefused(t *testing.T) {
	dir, lines := t.TempDir(), []string{"click,price"}
	for i := range 50 {
		lines = append(lines, fmt.Sprintf("%d,%d", i%2, i*7%50))
	}
	writeLines(t, dir, "log.csv", append(lines, "1,#DIV/0!")...)
	if out, err := command(dir, "ctr", "train", "log.csv").CombinedOutput(); err == nil || !bytes.HasPrefix(out, []byte(`log.csv:52: price "#DIV/0!"`)) {
		t.Errorf("got %q, %v", out, err)
	}
}

// The files were made by ctr train --bits 8 from made-up rows. Never change them; add others when the format changes.
func TestReleasedModelsPredictAsTheyDid(t *testing.T) {
	dir := t.TempDir()
	writeLines(t, dir, "row.csv", "device,site,price,visits,hour", "Phone,a site with a long name,2.5,3,14102109")
	for model, want := range map[string]float64{"logistic": 0.351137, "fm": 0.340298} {
		file, _ := filepath.Abs(filepath.Join("testdata", "released", "ctr1-"+model+".bin"))
		expect(t, dir, []string{"ctr", "predict", file, "row.csv"}, fmt.Sprint("predictions.0.probability>", want-1e-5), fmt.Sprint("predictions.0.probability<", want+1e-5))
	}
}

// The survey sees only a sample of so long a file.
func TestALongFileIsJudgedByAllOfItAndRefusedByLine(t *testing.T) {
	dir := t.TempDir()
	lines := []string{"n,click,side,late,time"}
	for i := range 100_000 {
		lines = append(lines, fmt.Sprintf("%d,%d,%c,%t,%d", i, min(i%7, 1), 'a'+i%2, i > 60_000, 1_700_000_000+10*i))
	}
	writeLines(t, dir, "log.csv", lines...)
	expect(t, dir, []string{"ctr", "train", "log.csv"}, "rows=90000", "dropped.#=1", "dropped.0.name=n", "columns.#=4")
	lines[77_777] = "5,maybe,a,true,1700000000"
	writeLines(t, dir, "log.csv", lines...)
	if out, err := command(dir, "ctr", "train", "log.csv").CombinedOutput(); err == nil || !bytes.HasPrefix(out, []byte(`log.csv:77778: click "maybe"`)) {
		t.Errorf("got %q, %v", out, err)
	}
}
