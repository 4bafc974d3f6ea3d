package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

// A result is one server's round under wrk.
type result struct {
	start, p99             time.Duration
	requests, cpuSeconds   float64
	peakMB, warmUpRequests float64
	databaseSeconds        float64 // of cpuSeconds
}

func (r result) perCPUSecond() float64 { return r.requests / r.cpuSeconds }

func (r result) String() string {
	line := fmt.Sprintf("%6.0f a second  %6.0f a CPU second  p99 %5.1f ms  %4.0f MB  up in %.2f s",
		r.requests/float64(*seconds), r.perCPUSecond(), r.p99.Seconds()*1000, r.peakMB, r.start.Seconds())
	if r.databaseSeconds > 0 {
		line += fmt.Sprintf("  %2.0f%% of the CPU in Postgres", 100*r.databaseSeconds/r.cpuSeconds)
	}
	return line
}

// measure starts a server, loads it for one round, and stops it.
func measure(ctx context.Context, url, script, program string, args ...string) (r result, err error) {
	scriptPath := filepath.Join(*dir, "requests.lua")
	if err := os.WriteFile(scriptPath, []byte(script), 0o600); err != nil {
		return r, err
	}
	server, started := exec.CommandContext(ctx, program, args...), time.Now()
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		return r, err
	}
	defer func() {
		err = errors.Join(err, server.Process.Signal(os.Interrupt))
		_ = server.Wait() // the signal may set its exit status
	}()
	for !answers(ctx, url) {
		if time.Sleep(10 * time.Millisecond); time.Since(started) > time.Minute {
			return r, fmt.Errorf("%s did not start", program)
		}
	}
	r.start = time.Since(started)

	load := func(seconds int) ([]byte, error) {
		return exec.CommandContext(ctx, "wrk", "-t1", "-c64", "-d"+strconv.Itoa(seconds)+"s", "--latency", "-s", scriptPath, url).Output()
	}
	if *warm > 0 {
		report, err := load(*warm)
		figures := wrkFigures.FindSubmatch(report)
		if err != nil || figures == nil {
			return r, errors.Join(errors.New("warming up failed"), err)
		}
		r.warmUpRequests = number(string(figures[2]))
	}
	before, _, beforeErr := usage(server.Process.Pid)
	databaseBefore, databaseBeforeErr := postgresCPU()
	report, wrkErr := load(*seconds)
	databaseAfter, databaseAfterErr := postgresCPU()
	after, peakMB, afterErr := usage(server.Process.Pid)
	if err := cmp.Or(beforeErr, wrkErr, afterErr, databaseBeforeErr, databaseAfterErr); err != nil {
		return r, err
	}
	figures := wrkFigures.FindSubmatch(report)
	if figures == nil || wrkFailures.Match(report) {
		return r, fmt.Errorf("requests failed:\n%s", report)
	}
	if program == *adloop {
		r.databaseSeconds = databaseAfter - databaseBefore
	}
	r.cpuSeconds, r.peakMB, r.requests = after-before+r.databaseSeconds, peakMB, number(string(figures[2]))
	r.p99, err = time.ParseDuration(string(figures[1]))
	return r, err
}

var (
	wrkFigures  = regexp.MustCompile(`99%\s+(\S+)\s+(\d+) requests`)
	wrkFailures = regexp.MustCompile(`Non-2xx|Socket errors`)
	peakMemory  = regexp.MustCompile(`VmHWM:\s+(\d+)`)
)

func answers(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil
}

// usage returns a process's user and system time, and the most memory that it has had resident.
func usage(pid int) (cpuSeconds, peakMB float64, err error) {
	stat, statErr := processStat(pid)
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err := cmp.Or(statErr, statusErr); err != nil {
		return 0, 0, err
	}
	return (number(stat[statTimes]) + number(stat[statTimes+1])) / ticksPerSecond, number(string(peakMemory.FindSubmatch(status)[1])) * 1024 / 1e6, nil
}

func number(digits string) float64 {
	n, _ := strconv.ParseFloat(digits, 64) // the kernel or wrk wrote them
	return n
}
