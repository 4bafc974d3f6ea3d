package main

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestAttributeRefusesInputPastItsLimits(t *testing.T) {
	dir, header := t.TempDir(), "path,total_conversions,total_null"
	paths := func(name string, rows int, path func(i int) string) {
		lines := []string{header}
		for i := range rows {
			lines = append(lines, path(i)+",1,1")
		}
		writeLines(t, dir, name, lines...)
	}
	paths("channels.csv", 100_001, func(i int) string { return fmt.Sprint("c", i) })
	paths("moves.csv", 100_000, func(i int) string { return fmt.Sprintf("c%d>c%d>c%d", i, (i+1)%100_000, (i+3)%100_000) })
	paths("long.csv", 1, func(int) string { return strings.Repeat("a>", 100_000) + "b" })
	for args, want := range map[string]string{
		"channels.csv":             "there are 100001 channels",
		"moves.csv --model markov": "over the limit of 2e+10",
		"long.csv --model lstm":    "has 100001 touches",
	} {
		cmd := command(dir, strings.Fields("attribute "+args)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !bytes.Contains(out, []byte(want)) {
			t.Errorf("%s gives %.300q, want %q", args, out, want)
		}
	}
}
