package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/adloop/adloop/bench/internal/rig"
	"github.com/adloop/adloop/internal/openai/openaitest"
)

// A lab holds what the runs of every size share.
type lab struct {
	root       string // of the project
	scratch    string
	kept       string        // where inputs outlast the run, or ""
	postgres   *rig.Postgres // nil until a case needs it
	model      *httptest.Server
	modelCalls atomic.Int64
}

// openLab builds the programs, and puts them and the peers on the PATH.
func openLab(ctx context.Context, peers, kept string) (l *lab, err error) {
	l = &lab{}
	if l.root, err = os.Getwd(); err != nil {
		return nil, err
	}
	if l.scratch, err = os.MkdirTemp("", "adloop-bench-"); err != nil {
		return nil, err
	}
	copywriter := openaitest.Copywriter(true)
	l.model = httptest.NewServer(openaitest.ChatHandler(func(r openaitest.Request) openaitest.Reply {
		l.modelCalls.Add(1)
		return copywriter(r)
	}))
	if kept != "" {
		l.kept, err = filepath.Abs(kept)
	}
	if err = cmp.Or(err, usePeers(ctx, peers), l.build(ctx), l.setEnvironment()); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func usePeers(ctx context.Context, folder string) error {
	if folder == "" {
		return nil
	}
	folder, err := filepath.Abs(folder)
	if _, missing := os.Stat(folder); err == nil && missing != nil {
		fmt.Println("installing the peers in", folder)
		_, err = output(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", folder, "--file", "bench/peers/environment.yml"))
	}
	return cmp.Or(err, putOnPath(filepath.Join(folder, "bin")))
}

func (l *lab) build(ctx context.Context) error {
	bin := filepath.Join(cmp.Or(l.kept, l.scratch), "bin") + "/"
	_, err := output(exec.CommandContext(ctx, "go", "build", "-o", bin,
		"./cmd/adloop", "./bench/all/bare", "./bench/all/libraries", "./bench/console", "./bench/ctr/synth"))
	return cmp.Or(err, putOnPath(bin))
}

func putOnPath(folder string) error {
	return os.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// setEnvironment keeps the user's own settings from adloop, and the peers from spinning on idle threads.
func (l *lab) setEnvironment() (err error) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "ADLOOP_") || name == "OPENAI_API_KEY" {
			err = cmp.Or(err, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1",
		"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": filepath.Join(l.scratch, "numba"),
	} {
		err = cmp.Or(err, os.Setenv(name, value))
	}
	return err
}

func (l *lab) close() (err error) {
	if l.model.Close(); l.postgres != nil {
		err = l.postgres.Close()
	}
	return errors.Join(err, os.RemoveAll(l.scratch))
}
