package rig

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	_ "modernc.org/sqlite"             // the driver "sqlite"
)

// PostgresVariable names the folder of Postgres's programs.
const PostgresVariable = "ADLOOP_TEST_POSTGRES_BIN"

// A Postgres is a server with its default settings, on data that is deleted afterwards.
type Postgres struct {
	URL      string
	bin, dir string
}

// StartPostgres starts the postgres in a folder, by means of the repository's .ci/postgres.sh.
func StartPostgres(ctx context.Context, bin string) (p *Postgres, err error) {
	if bin == "" {
		return nil, errors.New("name the folder of Postgres's programs with -postgres")
	}
	p = &Postgres{}
	if p.bin, err = filepath.Abs(bin); err != nil {
		return nil, err
	}
	if p.dir, err = os.MkdirTemp("", "adloop-postgres-"); err != nil {
		return nil, err
	}
	if p.URL, err = p.control(ctx, `start_postgres "$`+PostgresVariable+`" "$1" && printf %s "$ADLOOP_TEST_POSTGRES"`); err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	return p, nil
}

func (p *Postgres) control(ctx context.Context, script string) (string, error) {
	command := exec.CommandContext(ctx, "bash", "-c", `source "$(dirname "$(go env GOMOD)")/.ci/postgres.sh" && `+script, "bash", p.dir)
	command.Env, command.Stderr = append(os.Environ(), PostgresVariable+"="+p.bin), os.Stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", strings.Fields(script)[0], err)
	}
	return string(out), nil
}

// Restart takes pg_ctl's mode: fast, or immediate, which is as a crash.
func (p *Postgres) Restart(ctx context.Context, mode string) error {
	_, err := p.control(ctx, `restart_postgres "$1" `+mode)
	return err
}

// Close stops the server and deletes its data.
func (p *Postgres) Close() error {
	_, err := p.control(context.Background(), `stop_postgres "$1" immediate`)
	return cmp.Or(err, os.RemoveAll(p.dir))
}

// SQL opens the site's database as another program would.
func (s *Site) SQL() (*sql.DB, error) {
	if strings.Contains(s.DB, "://") {
		return sql.Open("pgx", s.DB+"&search_path=adloop")
	}
	return sql.Open("sqlite", s.DB+"?_pragma=busy_timeout(10000)")
}
