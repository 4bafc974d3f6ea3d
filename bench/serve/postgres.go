package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/adloop/adloop/internal/storetest"
)

// postmaster is the process of which all others of the Postgres under test are children, or 0.
var postmaster int

// usePostgres returns the URL of a database on the -postgres server, which it makes if it is not there.
func usePostgres(ctx context.Context, name string) (address string, err error) {
	conn, err := pgx.Connect(ctx, *postgres)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, conn.Close(ctx)) }()
	var exists bool
	var fsync string
	if err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1), current_setting('fsync')`, name).Scan(&exists, &fsync); err != nil {
		return "", err
	}
	stat, err := processStat(int(conn.PgConn().PID()))
	if err != nil || fsync != "on" || stat[statName] != "(postgres)" {
		return "", errors.New("-postgres must name a server on this machine, with fsync on")
	}
	if postmaster = int(number(stat[statParent])); !exists {
		_, err = conn.Exec(ctx, `CREATE DATABASE `+pgx.Identifier{name}.Sanitize())
	}
	return storetest.Sibling(*postgres, name), err
}

// postgresCPU returns the time used by all of Postgres's processes, those that have ended too.
func postgresCPU() (seconds float64, err error) {
	if postmaster == 0 {
		return 0, nil
	}
	processes, err := os.ReadDir("/proc")
	for _, process := range processes {
		pid, _ := strconv.Atoi(process.Name())
		if stat, err := processStat(pid); err == nil && (pid == postmaster || int(number(stat[statParent])) == postmaster) {
			for _, ticks := range stat[statTimes:][:4] {
				seconds += number(ticks) / ticksPerSecond
			}
		}
	}
	return seconds, err
}

// The places of fields in /proc/PID/stat. The times are the process's own user and system time, and those of its ended children.
const (
	statName, statParent, statTimes = 1, 3, 13
	ticksPerSecond                  = 100
)

func processStat(pid int) ([]string, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Fields(string(stat)), err
}

func postgresSize(ctx context.Context, address string) (size int64) {
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return 0
	}
	defer conn.Close(ctx) //nolint:errcheck // it only read
	_ = conn.QueryRow(ctx, `SELECT pg_database_size(current_database())`).Scan(&size)
	return size
}
