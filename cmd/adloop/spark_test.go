//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/porttest"
	"github.com/adloop/adloop/internal/spark/sparktest"
	"github.com/adloop/adloop/internal/testdata"
)

// An application takes all of the cluster's cores, so these tests do not run in parallel.

const oddHeader = "click,\"it's $(a) \"\"site\"\"; --\",hour,price,slot\n"

// oddRows have cells that SQL, a shell or Spark's own formats would not leave alone.
func oddRows(n int) (rows []string) {
	rng := rand.New(rand.NewPCG(1, 2))
	sites := []string{"\"a\tb\"", "\"two\nlines,\nor three\"", `"say ""no"""`, `\N`, "'; DROP TABLE t; --", "${env:HOME}`id`", "é\x01", ""}
	for i := range n {
		site, price, slot := rng.IntN(len(sites)), rng.Float64(), rng.IntN(40)
		click := rng.Float64() < 1/(1+math.Exp(3-float64(site%3)-price-float64(slot%5)/4))
		rows = append(rows, fmt.Sprintf("%v,%s,141021%02d,%.2f,s%d\n", click, sites[site], 24*i/n, price, slot))
	}
	return rows
}

func placeFile(t *testing.T, path, text string) string {
	t.Helper()
	content := bytes.NewBufferString(text)
	if strings.HasSuffix(path, ".gz") {
		content = new(bytes.Buffer)
		w := gzip.NewWriter(content)
		if _, err := w.Write([]byte(text)); errors.Join(err, w.Close()) != nil {
			t.Fatal("cannot compress")
		}
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content.Bytes(), 0o700)); err != nil {
		t.Fatal(err)
	}
	return path
}

// A training is a run of ctr train with a folder of its own for temporary files.
type training struct {
	*exec.Cmd
	t              *testing.T
	temporary      string
	stdout, stderr bytes.Buffer
}

func startTraining(t *testing.T, env []string, args ...string) *training {
	t.Helper()
	r := &training{Cmd: command(t.TempDir(), append([]string{"ctr", "train", "--json", "--out", "model"}, args...)...), t: t}
	r.temporary = filepath.Join(r.Dir, "it's temporary")
	r.Env, r.Stdout, r.Stderr = slices.Concat(r.Env, env, []string{"TMPDIR=" + r.temporary}), &r.stdout, &r.stderr
	if err := errors.Join(os.Mkdir(r.temporary, 0o700), r.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Process.Signal(syscall.SIGTERM), r.Wait() })
	return r
}

// ends checks the exit status and the message, and that no temporary file is left.
func (r *training) ends(status int, message string) {
	r.t.Helper()
	if _ = r.Wait(); r.ProcessState.ExitCode() != status || !strings.Contains(r.stderr.String(), message) {
		r.t.Fatalf("%q ended with %v, want status %d and %q:\n%s", r.Args, r.ProcessState, status, message, &r.stderr)
	}
	if left, err := os.ReadDir(r.temporary); err != nil || len(left) > 0 {
		r.t.Errorf("temporary files are left: %v %v", left, err)
	}
}

type trained struct {
	Rows     int
	TestRows int     `json:"test_rows"`
	LogLoss  float64 `json:"log_loss"`
	F1       float64
	Nodes    int
	model    []byte
}

func (r *training) result() (got trained) {
	r.t.Helper()
	r.ends(0, "")
	model, err := os.ReadFile(filepath.Join(r.Dir, "model"))
	if err := errors.Join(err, json.Unmarshal(r.stdout.Bytes(), &got)); err != nil {
		r.t.Fatal(err)
	}
	got.model = model
	return got
}

func sameTree(t *testing.T, got, want trained) {
	t.Helper()
	same := bytes.Equal(got.model, want.model)
	got.model, want.model = nil, nil
	if !same || want.Nodes < 10 || got.Rows != want.Rows || got.TestRows != want.TestRows || math.Abs(got.LogLoss-want.LogLoss) > 1e-12 || got.F1 != want.F1 {
		t.Errorf("Spark gave %+v, and one machine %+v; equal model files: %v", got, want, same)
	}
}

// workersProgram returns a script for --spark-binary that runs some commands, and then adloop.
func workersProgram(t *testing.T, commands string) string {
	t.Helper()
	adloop, err := exec.LookPath("adloop")
	if err != nil {
		t.Fatal(err)
	}
	return placeFile(t, filepath.Join(t.TempDir(), "adloop"), fmt.Sprintf("#!/bin/sh\n%s\nexec '%s' \"$@\"\n", commands, adloop))
}

// awaitPID returns the process id that a script writes to a file.
func awaitPID(t *testing.T, path string) (pid int) {
	t.Helper()
	for start := time.Now(); time.Since(start) < 5*time.Minute; time.Sleep(50 * time.Millisecond) {
		if text, _ := os.ReadFile(path); json.Unmarshal(text, &pid) == nil {
			return pid
		}
	}
	t.Fatal("no task started")
	return 0
}

func TestSparkGrowsTheSameTreeOnRealClicksWhileAWorkerIsStopped(t *testing.T) {
	master, dir := sparktest.Master(t), t.TempDir()
	rows := readGzip(t, testdata.Path(t, "data/ctr/avazu.csv.gz"))
	args := []string{placeFile(t, filepath.Join(dir, "avazu.csv"), strings.Join(rows, "")), "--model", "c45", "--min-rows", "1500"}

	// A third worker, whose first task with a tree to count hangs until the worker is stopped.
	worker := exec.Command(filepath.Join(os.Getenv("SPARK_HOME"), "bin", "spark-class"), "org.apache.spark.deploy.worker.Worker",
		"--host", "127.0.0.1", "--webui-port", "0", "--cores", "1", "--memory", "1g", "--work-dir", filepath.Join(dir, "doomed"), master)
	worker.Env = append(os.Environ(), "SPARK_LOCAL_DIRS="+dir, "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1", "DOOMED_MARK="+filepath.Join(dir, "mark"))
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() { _, _ = worker.Process.Signal(syscall.SIGTERM), worker.Wait() }
	defer stop()
	// The other workers hold back their part of that job, so that it cannot end before the third has joined.
	program := workersProgram(t, fmt.Sprintf(`case "$*" in *-4)
  if [ "$DOOMED_MARK" ]; then echo $$ >"$DOOMED_MARK"; while kill -0 $PPID; do sleep 0.1; done; exit 1; fi
  until [ -e '%s/mark' ] || [ ! -d '%[1]s' ]; do sleep 0.1; done
esac`, dir))
	onSpark := startTraining(t, nil, append(args, "--spark", master, "--spark-partitions", "3", "--spark-binary", program)...)
	awaitPID(t, filepath.Join(dir, "mark"))
	stop()
	sameTree(t, onSpark.result(), startTraining(t, nil, args...).result())
}

func TestSparkLearnsRealClicksAsWellAsOneMachine(t *testing.T) {
	master, rows := sparktest.Master(t), readGzip(t, testdata.Path(t, "data/ctr/avazu.csv.gz"))
	dir := t.TempDir()
	for i, part := range slices.Collect(slices.Chunk(rows[1:], 7000)) {
		placeFile(t, filepath.Join(dir, fmt.Sprintf("day_%d.csv.gz", 7+i)), rows[0]+strings.Join(part, ""))
	}
	want := startTraining(t, nil, testdata.Path(t, "data/ctr/avazu.csv.gz")).result()
	got := startTraining(t, nil, filepath.Join(dir, "day_*.gz"), "--spark", master, "--spark-partitions", "6").result()
	t.Logf("log loss %.4f on Spark, %.4f on one machine", got.LogLoss, want.LogLoss)
	if math.Abs(got.LogLoss-want.LogLoss) > 0.002 || got.Rows != want.Rows || got.TestRows != want.TestRows {
		t.Errorf("the log losses differ, or the rows: %d and %d on Spark, %d and %d on one machine", got.Rows, got.TestRows, want.Rows, want.TestRows)
	}
}

func readGzip(t *testing.T, path string) (lines []string) {
	t.Helper()
	text, err := exec.Command("gzip", "-dc", path).Output()
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(string(text)))
}

func TestSparkKeepsOddTextAsItIs(t *testing.T) {
	sparktest.Master(t)
	rows, dir := oddRows(6000), t.TempDir()
	folder := filepath.Join(dir, "it's \"$(a)\" [1]; *\n%20")
	placeFile(t, filepath.Join(folder, "part 9.csv"), "Clicks by hour\n\n"+oddHeader+strings.Join(rows[:4500], ""))
	placeFile(t, filepath.Join(folder, "part 10.csv.gz"), oddHeader+strings.Join(rows[4500:5000], ""))
	placeFile(t, filepath.Join(folder, "_SUCCESS"), "not rows")
	flags := []string{"--model", "c45", "--prune", "none", "--min-rows", "200", "--test", placeFile(t, filepath.Join(dir, "test.csv"), oddHeader+strings.Join(rows[5000:], ""))}
	whole := placeFile(t, filepath.Join(dir, "whole.csv"), oddHeader+strings.Join(rows[:5000], ""))
	sameTree(t, startTraining(t, nil, append(flags, folder, "--spark", "local[2]", "--spark-partitions", "4")...).result(), startTraining(t, nil, append(flags, whole)...).result())
}

func TestSparkNamesTheLineOfABadRow(t *testing.T) {
	sparktest.Master(t)
	rows := oddRows(20_000)
	rows[15_000] = "true,short\n"
	file := placeFile(t, filepath.Join(t.TempDir(), "rows.csv"), oddHeader+strings.Join(rows, ""))
	line := 2 + strings.Count(strings.Join(rows[:15_000], ""), "\n")
	startTraining(t, nil, file, "--spark", "local[2]", "--spark-partitions", "3").ends(2, fmt.Sprintf("rows.csv:%d: the row has 2 of the 5 cells expected", line))
}

func TestSparkReportsAFailingFilterAndEndsOnASignal(t *testing.T) {
	sparktest.Master(t)
	dir := t.TempDir()
	args := []string{placeFile(t, filepath.Join(dir, "rows.csv"), oddHeader+strings.Join(oddRows(100), "")), "--spark", "local[1]", "--spark-binary"}
	// Spark reports an exit without waiting for its thread that reads the errors.
	failing := startTraining(t, nil, append(args, workersProgram(t, "echo out of luck >&2; sleep 2; exit 3"))...)
	hanging := startTraining(t, nil, append(args, workersProgram(t, fmt.Sprintf("echo $$ >'%s/pid'; exec sleep 600", dir)))...)
	filter := awaitPID(t, filepath.Join(dir, "pid"))
	if err := hanging.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	hanging.ends(1, "interrupted")
	if state, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(filter)).Output(); len(state) > 0 && !bytes.Contains(state, []byte("Z")) {
		t.Error("the filter still runs")
	}
	failing.ends(1, "out of luck")
}

func TestSparkRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := placeFile(t, filepath.Join(dir, "rows.csv"), oddHeader+strings.Join(oddRows(100), ""))
	// This stand-in for Spark and Java ends at once, or else never runs a task.
	placeFile(t, filepath.Join(dir, "bin", "spark-sql"), "#!/bin/sh\nif [ \"$BROKEN\" ]; then echo 'Error: no jars' >&2; exit 1; fi\nexec sleep 600\n")
	placeFile(t, filepath.Join(dir, "bin", "java"), "")
	address, err := porttest.Address()
	if err != nil {
		t.Fatal(err)
	}
	closed := "spark://" + address
	for _, c := range []struct {
		env     string
		args    []string
		status  int
		message string
	}{
		{"", []string{file, "--model", "fm"}, 2, "not fm"},
		{"", []string{file, "--model", "c45", "--prune", "classic"}, 2, "use smooth or none"},
		{"", []string{"-"}, 2, "not standard input"},
		{"", []string{file, "--test", "-"}, 2, "not standard input"},
		{"", []string{"hdfs:///logs"}, 2, "mount the storage"},
		{"", []string{filepath.Join(dir, "*.tsv")}, 2, "no such file"},
		{"", []string{file, "--label", "bought"}, 2, `no column "bought"`},
		{"", []string{dir, "--report", file}, 2, "would overwrite"},
		{"", []string{file, "--spark-partitions", "0"}, 2, "--spark-partitions must be"},
		{"", []string{file, "--spark-mount", "/data"}, 2, "HERE=THERE"},
		{"", []string{file, "--spark", "cluster:7077"}, 2, "is not a Spark master"},
		{"", []string{file, "--spark", closed}, 1, "cannot be reached"},
		{"SPARK_HOME=" + t.TempDir(), []string{file}, 1, "Spark is not where SPARK_HOME says"},
		{"JAVA_HOME=" + t.TempDir(), []string{file}, 1, "Spark needs Java"},
		{"BROKEN=1", []string{file}, 1, "spark-sql ended early\n  Error: no jars"},
		{"", []string{file, "--spark-timeout", "1ms"}, 1, "Spark has run no task for 1ms"},
	} {
		env := []string{"SPARK_HOME=" + dir, "JAVA_HOME=" + dir, "SPARK_CONF_DIR=", c.env}
		startTraining(t, slices.DeleteFunc(env, func(s string) bool { return s == "" }), append([]string{"--spark", "local[1]"}, c.args...)...).ends(c.status, c.message)
	}
	startTraining(t, nil, file, "--spark-partitions", "2").ends(2, "needs --spark")
}
