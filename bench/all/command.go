package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// command times a program. The line is split at spaces, and the further arguments are not. Each may
// name inputs in braces: see world.input. The time of Postgres's own processes counts too.
func command(line string, more ...string) runner {
	return func(t *trial) (o outcome, err error) {
		words, err := t.expand(line, more...)
		if err != nil {
			return o, err
		}
		// A child's peak memory starts from its parent's, so a small program must stand between them.
		peakFile := filepath.Join(t.dir, "peak")
		process := t.process(slices.Concat([]string{"time", "-f", "%M", "-o", peakFile}, words))
		databaseTime := t.databaseClock(words)
		began := time.Now()
		if o.printed, err = output(process); err != nil {
			return o, err
		}
		o.wall, o.cpu = time.Since(began), process.ProcessState.UserTime()+process.ProcessState.SystemTime()+databaseTime()
		o.preferOwnTimes()
		kB, err := os.ReadFile(peakFile)
		if err == nil {
			o.peakBytes, err = strconv.Atoi(string(bytes.TrimSpace(kB)))
		}
		o.peakBytes *= 1024
		return o, err
	}
}

// adloop times a command that prints JSON.
func adloop(line string) runner { return command("adloop " + line + " --json") }

// after runs some of adloop's commands first, untimed.
func after(run runner, lines ...string) runner {
	return func(t *trial) (outcome, error) {
		for _, line := range lines {
			if _, err := t.do("adloop " + line); err != nil {
				return outcome{}, err
			}
		}
		return run(t)
	}
}

// preferOwnTimes takes the times of a program that measures its work apart from its preparations.
func (o *outcome) preferOwnTimes() {
	var own struct {
		CPU  float64 `json:"cpu_s"`
		Wall float64 `json:"wall_s"`
	}
	if json.Unmarshal(o.printed, &own) == nil && own.Wall > 0 {
		o.cpu, o.wall = time.Duration(own.CPU*1e9), time.Duration(own.Wall*1e9)
	}
}

// do runs a command as command does, untimed.
func (t *trial) do(line string, more ...string) (o outcome, err error) {
	words, err := t.expand(line, more...)
	if err == nil {
		o.printed, err = output(t.process(words))
	}
	return o, err
}

func (t *trial) expand(line string, more ...string) (words []string, err error) {
	words = append(strings.Fields(line), more...)
	for i := range words {
		if words[i], err = t.fillIn(words[i]); err != nil {
			return nil, err
		}
	}
	if strings.HasSuffix(words[0], ".py") {
		words = append([]string{"python3", filepath.Join(t.root, "bench", "peers", words[0])}, words[1:]...)
	}
	return words, nil
}

func (t *trial) process(words []string) *exec.Cmd {
	process := exec.CommandContext(t.ctx, words[0], words[1:]...)
	process.Dir, process.WaitDelay = t.dir, time.Second
	return process
}

func output(process *exec.Cmd) ([]byte, error) {
	var complaint bytes.Buffer
	process.Stderr = &complaint
	printed, err := process.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(process.Args, " "), err, complaint.Bytes()[max(0, complaint.Len()-1000):])
	}
	return printed, nil
}
