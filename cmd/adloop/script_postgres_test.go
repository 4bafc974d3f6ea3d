package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/adloop/adloop/internal/cli"
	"github.com/adloop/adloop/internal/storetest"
)

// The scripts name SQLite files. With ADLOOP_TEST_STORE=postgres the program is given a Postgres database in
// place of each. A file of that name then stands in for the database: it holds its URL and a dump, so that exists,
// cmp and grep say of it what they would of a SQLite file, and a copy of it becomes a copy of the database.
// Any other file, such as a released database, is left to be what it is. [sqlite] and [postgres] guard single lines.

// scriptDatabases holds the URL from which those of a script's databases differ by a suffix.
const scriptDatabases = "ADLOOP_TEST_DATABASES"

func storeCondition(name string) (bool, error) {
	if name != "sqlite" && name != "postgres" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return storetest.OnPostgres() == (name == "postgres"), nil
}

func usePostgres(t *testing.T, env *testscript.Env) error {
	if !storetest.OnPostgres() {
		return nil
	}
	server, prefix := storetest.Server(t), "script_"+strings.ToLower(rand.Text())
	env.Setenv(scriptDatabases, storetest.Sibling(server, prefix))
	env.Defer(func() {
		names, err := databasesFrom(server, prefix)
		for _, name := range names {
			err = errors.Join(err, storetest.Exec(server, `DROP DATABASE `+name+` WITH (FORCE)`))
		}
		if err != nil {
			t.Error(err)
		}
	})
	return nil
}

func databasesFrom(server, prefix string) ([]string, error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, `SELECT datname FROM pg_database WHERE starts_with(datname, $1)`, prefix)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func databaseOf(address string) string {
	u, _ := url.Parse(address)
	return strings.TrimPrefix(u.Path, "/")
}

// standInFor returns the URL of the database that a file stands for, or "" if it stands for none.
func standInFor(base, path string) (string, error) {
	content, err := os.ReadFile(path)
	source, _, _ := strings.Cut(string(content), "\n")
	if filepath.Ext(path) != ".db" || !errors.Is(err, fs.ErrNotExist) && !strings.HasPrefix(source, "postgres://") {
		return "", nil
	}
	path, _ = filepath.Abs(path)
	name := fmt.Sprintf("%s_%x", databaseOf(base), crc32.ChecksumIEEE([]byte(path)))
	address, server := storetest.Sibling(base, name), storetest.Sibling(base, "postgres")
	if source == address {
		return address, nil
	}
	existing, err := databasesFrom(server, name)
	if err != nil || len(existing) > 0 && source == "" {
		return address, err
	} else if source == "" {
		return address, storetest.Exec(server, `CREATE DATABASE `+name)
	}
	return address, cmp.Or(storetest.Exec(server, `DROP DATABASE IF EXISTS `+name),
		storetest.Exec(server, `CREATE DATABASE `+name+` TEMPLATE `+databaseOf(source)), writeStandIn(address, path))
}

func writeStandIn(address, path string) error {
	dump, err := storetest.Dump(address)
	if err != nil || dump == "" {
		return err
	}
	return os.WriteFile(path, []byte(address+"\n"+dump), 0o600)
}

// onFilesByDefault are the commands that open no database unless one is named.
var onFilesByDefault = []string{"attribute", "ctr", "demo", "replay", "screen"}

// program is main, but for the databases of a script that runs on Postgres.
func program() {
	base := os.Getenv(scriptDatabases)
	if base == "" || len(os.Args) < 2 {
		main()
	}
	path, flag := os.Getenv("ADLOOP_DB"), slices.Index(os.Args, "--db")+1
	if flag > 0 && flag < len(os.Args) {
		path = os.Args[flag]
	} else if flag = 0; path == "" && !slices.Contains(onFilesByDefault, os.Args[1]) {
		path = "adloop.db"
	}
	address, err := standInFor(base, path)
	if err != nil {
		panic(err)
	} else if address == "" {
		main()
	} else if flag > 0 {
		os.Args[flag] = address
	} else if err := os.Setenv("ADLOOP_DB", address); err != nil {
		panic(err)
	}
	status := cli.Main()
	if err := writeStandIn(address, path); err != nil {
		panic(err)
	}
	os.Exit(status)
}
