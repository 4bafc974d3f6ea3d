package main

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
	"github.com/adloop/adloop/internal/storetest"
)

func isPostgres(database string) bool { return strings.HasPrefix(database, "postgres://") }

func databaseName(address string) string {
	parsed, _ := url.Parse(address) // newDatabase made it
	return parsed.Path[1:]
}

// newDatabase copies a template, on a Postgres of the run's own, and returns the copy's URL.
func (t *trial) newDatabase(template string) (string, error) {
	if t.postgres == nil {
		program, err := exec.LookPath("pg_ctl")
		if err == nil {
			t.postgres, err = rig.StartPostgres(t.ctx, filepath.Dir(program))
		}
		if err != nil {
			return "", err
		}
	}
	name := fmt.Sprint("d", rand.Uint64())
	return storetest.Sibling(t.postgres.URL, name), t.psql(t.postgres.URL, "CREATE DATABASE "+name+" TEMPLATE "+template+" STRATEGY file_copy")
}

func (t *trial) dropDatabase(address string) error {
	return t.psql(t.postgres.URL, "DROP DATABASE "+databaseName(address)+" WITH (FORCE)")
}

func (t *trial) psql(address, statement string) error {
	_, err := t.do("psql -q", address, "-c", statement)
	return err
}

// databaseClock starts to count Postgres's CPU time, if any of a command's words names it.
func (l *lab) databaseClock(words []string) (elapsed func() time.Duration) {
	if !slices.ContainsFunc(words, isPostgres) {
		return func() time.Duration { return 0 }
	}
	settle(l.postgres.CPUTime)
	before := l.postgres.CPUTime()
	return func() time.Duration {
		time.Sleep(50 * time.Millisecond) // a session that is just ending is in nobody's count
		return l.postgres.CPUTime() - before
	}
}
