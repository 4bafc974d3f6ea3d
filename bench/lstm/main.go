//go:build unix

// Command lstm times the training of the deep attribution model against PyTorch, in turns, on the same
// journeys and at the same sizes. Run it from the project's root, with a Python that has torch:
//
//	go run ./bench/lstm -python python3
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/attribution/lstm"
)

const epochs = 2

func main() {
	python := flag.String("python", "python3", "a Python with torch")
	journeys := flag.Int("journeys", 70_000, "the number of journeys")
	hidden := flag.Int("hidden", 64, "the number of hidden units")
	rounds := flag.Int("rounds", 3, "the number of turns that each takes")
	flag.Parse()
	runtime.GOMAXPROCS(1)
	if err := compare(*python, *journeys, *hidden, max(*rounds, 1)); err != nil {
		log.Fatal(err)
	}
}

func compare(python string, journeys, hidden, rounds int) error {
	simulation, err := attribution.Simulate("long", journeys, 1)
	if err != nil {
		return err
	}
	lines, err := jsonLines(simulation.Journeys)
	if err != nil {
		return err
	}
	ours, theirs := make([]float64, rounds), make([]float64, rounds)
	for i := range rounds {
		if ours[i], err = adloopRate(simulation.Journeys, hidden); err != nil {
			return err
		}
		if theirs[i], err = torchRate(python, lines, hidden); err != nil {
			return err
		}
	}
	slices.Sort(ours)
	slices.Sort(theirs)
	fmt.Printf("Journeys trained in a CPU second, median of %d:\nadloop  %7.0f\nPyTorch %7.0f\nratio   %7.2f\n",
		rounds, ours[rounds/2], theirs[rounds/2], ours[rounds/2]/theirs[rounds/2])
	return nil
}

// adloopRate times all of Fit, with its preparation and its checks for early stopping.
func adloopRate(js *attribution.Journeys, hidden int) (float64, error) {
	start := cpuTime()
	m, err := lstm.Fit(context.Background(), js, lstm.Options{Hidden: hidden, Epochs: epochs})
	if err != nil {
		return 0, err
	}
	return float64(m.Training.Journeys) / (cpuTime() - start).Seconds(), nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func torchRate(python string, lines []byte, hidden int) (float64, error) {
	peer := exec.Command(python, "bench/lstm/torch_peer.py", strconv.Itoa(hidden), strconv.Itoa(epochs))
	peer.Stdin, peer.Stderr = bytes.NewReader(lines), os.Stderr
	peer.Env = append(os.Environ(), "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
	out, err := peer.Output()
	if err != nil {
		return 0, fmt.Errorf("the PyTorch peer: %w", err)
	}
	return strconv.ParseFloat(string(bytes.TrimSpace(out)), 64)
}

func jsonLines(js *attribution.Journeys) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, j := range js.All() {
		channels, ages := []int32{}, []float64{}
		for _, t := range j.Touches {
			channels, ages = append(channels, t.Channel), append(ages, j.Age(t))
		}
		if err := encoder.Encode(map[string]any{"channels": channels, "ages": ages, "controls": j.Controls, "converted": j.Conversions}); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}
