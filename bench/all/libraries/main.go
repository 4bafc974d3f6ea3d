//go:build unix

// Command libraries calls adloop's public packages as another program would, for bench/all. It is run
// and answers as the peers do: see bench/peers/peer.py. Only the calls are timed.
package main

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var figures = map[string]float64{}

func main() {
	tasks := map[string]func(args []string){
		"play": play, "estimate": estimate, "fit": fit, "one_pass": onePass, "tree": growTree, "auc": auc, "additive": fitAdditive, "lstm": fitLSTM,
	}
	if len(os.Args) < 3 || tasks[os.Args[1]] == nil {
		log.Fatal("usage: libraries TASK ARGUMENT...")
	}
	tasks[os.Args[1]](os.Args[2:])
	check(json.NewEncoder(os.Stdout).Encode(figures))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func number(text string) float64 { return must(strconv.ParseFloat(text, 64)) }

func timed(work func()) {
	runtime.GC()
	began, before := time.Now(), cpuTime()
	work()
	figures["wall_s"], figures["cpu_s"] = time.Since(began).Seconds(), (cpuTime() - before).Seconds()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// readRows converts each row of a CSV file after its header.
func readRows[T any](path string, convert func(cells []string) T) (rows []T) {
	file := must(os.Open(path))
	defer file.Close() //nolint:errcheck // it was only read
	reader := csv.NewReader(file)
	reader.ReuseRecord = true
	must(reader.Read())
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows
		}
		rows = append(rows, convert(must(cells, err)))
	}
}
