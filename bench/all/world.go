package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A world holds the inputs and the servers of one size. It makes each when a case first needs it.
type world struct {
	*lab
	ctx     context.Context
	size    size
	seed    uint64
	dir     string
	made    map[string]made
	making  time.Duration // in all
	servers map[string]*server
}

// A made input is a path or a URL, or the reason why there is none.
type made struct {
	value string
	err   error
}

func newWorld(ctx context.Context, l *lab, s size, seed uint64) *world {
	dir := filepath.Join(cmp.Or(l.kept, l.scratch), fmt.Sprint(seed, "-", s))
	return &world{lab: l, ctx: ctx, size: s, seed: seed, dir: dir, made: map[string]made{}, servers: map[string]*server{}}
}

func (w *world) close() (err error) {
	for _, s := range w.servers {
		s.Kill()
	}
	if w.kept == "" {
		err = os.RemoveAll(w.dir)
	}
	return err
}

// random gives each input numbers of its own, so that it does not depend on which others are made.
func (w *world) random(name string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name)) // a hash takes anything
	return rand.New(rand.NewPCG(w.seed, hash.Sum64()))
}

var placeholder = regexp.MustCompile(`\{\+?[\w.-]+\}`)

func (t *trial) fillIn(word string) (filled string, err error) {
	filled = placeholder.ReplaceAllStringFunc(word, func(braced string) string {
		value, inputErr := t.input(strings.Trim(braced, "{}"))
		err = cmp.Or(err, inputErr)
		return value
	})
	return filled, err
}

// input returns what a name in braces stands for. A number is a usual count, and is scaled. A name
// that begins with + is the trial's own copy of a database, which it may change.
func (t *trial) input(name string) (value string, err error) {
	if count, err := strconv.Atoi(name); err == nil {
		return strconv.Itoa(t.size.of(count)), nil
	}
	switch original, own := strings.CutPrefix(name, "+"); {
	case name == "seed":
		return fmt.Sprint(t.seed), nil
	case name == "model-url":
		return t.model.URL + "/v1", nil
	case name == "model-calls": // of the latest run that counted them
		return fmt.Sprint(t.modelCalls.Load()), nil
	case own && t.copies[name] == "":
		t.copies[name], err = t.copyOf(original)
		fallthrough
	case own:
		return t.copies[name], err
	case t.made[name] == made{}:
		began, before := time.Now(), t.making
		value, err = t.make(name)
		t.made[name], t.making = made{value, err}, before+time.Since(began)
	}
	return t.made[name].value, t.made[name].err
}

// make has an input written in a folder of its own, and moves it among the others once it is whole.
func (w *world) make(name string) (value string, err error) {
	value = filepath.Join(w.dir, name)
	if _, err := os.Stat(value); err == nil {
		return value, nil
	}
	write, known := inputs()[name]
	if !known {
		return "", fmt.Errorf("there is no input %q", name)
	}
	t := &trial{world: w, dir: value + ".part", copies: map[string]string{}}
	if err := cmp.Or(os.RemoveAll(t.dir), os.MkdirAll(t.dir, 0o755)); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(t.dir)) }()
	if err := write(t, name); err != nil {
		return "", fmt.Errorf("making %s: %w", name, err)
	} else if address := t.copies["+empty.pg"]; address != "" {
		return address, nil
	}
	if _, err := t.do("sync", name); err != nil { // or the kernel would write it during a later run
		return "", err
	}
	return value, os.Rename(filepath.Join(t.dir, name), value)
}

func (t *trial) copyOf(name string) (string, error) {
	if name == "empty.pg" {
		return t.newDatabase("template0")
	}
	original, err := t.input(name)
	if err != nil {
		return "", err
	} else if isPostgres(original) {
		return t.newDatabase(databaseName(original))
	}
	_, err = t.do("dd bs=1M conv=fsync", "if="+original, "of="+name)
	return filepath.Join(t.dir, name), err
}

func (t *trial) discardCopies() (err error) {
	for _, own := range t.copies {
		if isPostgres(own) {
			err = errors.Join(err, t.dropDatabase(own))
		}
	}
	return err
}
