package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// CPUTime returns the time that a process and its descendants have run, those that have ended too.
func CPUTime(pid int) (total time.Duration) {
	const endedChildren, tick = 13, 10 * time.Millisecond // where their user and system time are, after the name
	_, stat, _ := strings.Cut(procFile(pid, "stat"), ") ")
	if fields := strings.Fields(stat); len(fields) > endedChildren+1 {
		total = time.Duration(number(fields[endedChildren])+number(fields[endedChildren+1])) * tick
	}
	threads, _ := os.ReadDir(fmt.Sprint("/proc/", pid, "/task")) // one that has just ended has none
	for _, thread := range threads {
		ran, _, _ := strings.Cut(procFile(pid, "task", thread.Name(), "schedstat"), " ")
		total += time.Duration(number(ran))
		for child := range strings.FieldsSeq(procFile(pid, "task", thread.Name(), "children")) {
			total += CPUTime(number(child))
		}
	}
	return total
}

// PeakBytes returns the most memory that a process has had resident.
func PeakBytes(pid int) int {
	_, rest, _ := strings.Cut(procFile(pid, "status"), "VmHWM:")
	kB, _, _ := strings.Cut(rest, "kB")
	return 1024 * number(kB)
}

// ForgetPeak makes PeakBytes start again from the memory that a process has now.
func ForgetPeak(pid int) error {
	return os.WriteFile(fmt.Sprint("/proc/", pid, "/clear_refs"), []byte("5"), 0)
}

// CPUTime returns the time that all of the server's processes have run.
func (p *Postgres) CPUTime() time.Duration {
	content, _ := os.ReadFile(filepath.Join(p.dir, "data", "postmaster.pid")) // a server that is down has none
	pid, _, _ := strings.Cut(string(content), "\n")
	return CPUTime(number(pid))
}

// procFile is empty for a process that has ended.
func procFile(pid int, path ...string) string {
	content, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), filepath.Join(path...)))
	return string(content)
}

func number(digits string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(digits)) // the kernel wrote them, or there are none
	return n
}
