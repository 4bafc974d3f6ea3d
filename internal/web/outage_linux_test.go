package web_test

import (
	"os"
	"syscall"
	"testing"
)

// No file may grow past the write-ahead log's size and one page more: room for half a commit.
// The limit holds for the whole process, so this package's tests do not run in parallel.
func TestStoreFull(t *testing.T) {
	rideOutOutage(t, func(a *api) func() {
		a.needFile()
		log, err := os.Stat(a.path + "-wal")
		a.must(err)
		var usual syscall.Rlimit
		a.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
		a.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(log.Size()) + 5000, Max: usual.Max}))
		return func() { a.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }
	})
}
