//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/adloop/adloop/bench/internal/rig"
	"github.com/adloop/adloop/internal/storetest"
)

func TestPostgresAndServersFailInEveryWayAndNothingIsLost(t *testing.T) {
	storetest.Server(t) // whoever has started that one has its programs
	adloop := filepath.Join(t.TempDir(), "adloop")
	if out, err := exec.Command("go", "build", "-o", adloop, "../../cmd/adloop").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if err := (trial{adloop, os.Getenv(rig.PostgresVariable), len(faults), 12, 1, t.Output()}).run(t.Context()); err != nil {
		t.Fatal(err)
	}
}
