package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const lstmPaths = `path,total_conversions,total_null
video,200,9800
search,200,9800
display,100,9900
video > search,3000,7000
search > video,400,9600
video > display > search,3000,7000
display > search,200,9800
video > display,200,9800
`

// lstmJourneys returns a file in which only email works, and its number of conversions.
func lstmJourneys(n int) (file string, conversions int) {
	rng := rand.New(rand.NewPCG(1, 2))
	var rows strings.Builder
	rows.WriteString("journey_id,time,channel,converted,value,member\n")
	for id := range n {
		channels, chance, member, converted := make([]string, 1+rng.IntN(9)), 0.05, rng.IntN(2), 0
		for i := range channels {
			if channels[i] = []string{"display", "social", "video", "audio", "native", "email"}[rng.IntN(6)]; channels[i] == "email" {
				chance = 0.5
			}
		}
		if rng.Float64() < chance+0.05*float64(member) {
			converted, conversions = 1, conversions+1
		}
		at := int64(1_770_000_000)
		for _, channel := range channels {
			at += []int64{60, 40_000}[rng.IntN(2)]
			fmt.Fprintf(&rows, "%d,%d,%s,%d,%d,%d\n", id, at, channel, converted, 10*converted, member)
		}
	}
	return rows.String(), conversions
}

func TestLSTMLearnsOrderAndPairs(t *testing.T) {
	t.Parallel()
	var compared struct {
		Models []struct {
			Model   string
			LogLoss float64 `json:"log_loss"`
			Error   float64 `json:"journey_error"`
		}
	}
	out := run(t, t.TempDir(), "attribute", "--simulate", "sequence", "--journeys", "30000", "--model", "all", "--epochs", "10", "--threads", "1", "--json")
	if err := json.Unmarshal(out, &compared); err != nil {
		t.Fatal(err)
	}
	additive, deep := compared.Models[0], compared.Models[1]
	if additive.Model != "additive" || deep.Model != "lstm" || deep.LogLoss > additive.LogLoss-0.01 || deep.Error >= additive.Error {
		t.Errorf("%+v does not beat %+v", deep, additive)
	}
}

func TestLSTMCreditsAddUpAndRepeat(t *testing.T) {
	t.Parallel()
	file, conversions := lstmJourneys(2000)
	for _, options := range []string{"", "--credit attention", "--visit-gap 30m", "--credit Attention --visit-gap 30m"} {
		dir := t.TempDir()
		putFile(t, dir, "j.csv", file)
		fit := strings.Fields("attribute j.csv --model lstm --hidden 8 --epochs 4 --threads 2 " + options)
		expect(t, dir, slices.Concat(fit, []string{"--credits", "fitted.csv", "--save", "m.bin"}),
			"model=lstm", "auc>0.65", "channels.0.channel=email", fmt.Sprint("conversions=", conversions), fmt.Sprint("value=", 10*conversions))
		run(t, dir, append(fit, "--credits", "again.csv")...)
		run(t, dir, "attribute", "j.csv", "--load", "m.bin", "--threads", "1", "--credits", "loaded.csv")
		read := func(name string) string {
			content, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			return string(content)
		}
		credits, sum := read("fitted.csv"), 0.0
		if read("again.csv") != credits || read("loaded.csv") != credits {
			t.Errorf("%q: a second run or the saved model gives other credits", options)
		}
		for _, row := range strings.Fields(credits)[1:] {
			credit, err := strconv.ParseFloat(strings.Split(row, ",")[3], 64)
			if sum += credit; err != nil || !(credit >= 0) {
				t.Fatalf("%q: the row %s", options, row)
			}
		}
		if math.Abs(sum-float64(conversions)) > 1e-3 {
			t.Errorf("%q: the credits add up to %v, want %d", options, sum, conversions)
		}
	}
}

func TestLSTMOnATableOfPaths(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	putFile(t, dir, "p.csv", lstmPaths)
	expect(t, dir, strings.Fields("attribute p.csv --model lstm --hidden 16 --epochs 4"),
		"conversions=7300", "auc>0.8", "channels.2.channel=display", "channels.2.share<0.08")
}

func TestLSTMExplains(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	putFile(t, dir, "p.csv", lstmPaths)
	putFile(t, dir, "pairs.csv", "path,total_conversions,total_null\na > b,30,70\nb > a,10,90\n")
	for _, c := range []struct {
		args, message string
		status        int
	}{
		{"pairs.csv --model lstm --epochs 1 --save m.bin", "Every journey has 2 touches", 0},
		{"p.csv --load m.bin --credit attention", "--credit", 2},
		{"p.csv --model lstm --credit last", "--credit must be shapley or attention", 2},
		{"p.csv --model lstm --hidden 0", "--hidden must be from 1 to 512", 2},
		{"p.csv --model lstm --epochs 0", "--epochs must be at least 1", 2},
		{"p.csv --model lstm --visit-gap -1m", "--visit-gap must be at least 1s", 2},
		{"p.csv --model lstm --visit-gap 30m", "visits need the times of touches", 2},
		{"p.csv --hidden 8", "--hidden is for --model lstm", 2},
	} {
		cmd := command(dir, strings.Fields("attribute "+c.args)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.status || !strings.Contains(string(out), c.message) {
			t.Errorf("%s ended with %v: %s", c.args, cmd.ProcessState, out)
		}
	}
}

func TestASignalEndsLSTMTraining(t *testing.T) {
	needSignals(t)
	t.Parallel()
	dir := t.TempDir()
	cmd := command(dir, strings.Fields("attribute --simulate two-touch --model lstm --hidden 512 --save m.bin")...)
	stderr, err := cmd.StderrPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	giveUp := time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()
	// The warning about journeys of one length comes as training starts.
	_, err = stderr.Read(make([]byte, 1))
	var rest bytes.Buffer
	err = errors.Join(err, cmd.Process.Signal(syscall.SIGINT))
	_, readErr := rest.ReadFrom(stderr)
	_ = cmd.Wait()
	if err != nil || readErr != nil || cmd.ProcessState.ExitCode() != 1 || !strings.HasSuffix(rest.String(), "interrupted\n") {
		t.Errorf("it ended with %v (%v, %v): %s", cmd.ProcessState, err, readErr, &rest)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
