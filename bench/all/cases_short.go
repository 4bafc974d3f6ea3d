package main

import (
	"encoding/json"
	"fmt"
	"strings"
)

var (
	bareStart = floor("a bare Go program", command("bare"))
	oneQuery  = floor("`sqlite3`, one query", command("sqlite3 {site.db}", "SELECT count(*) FROM campaigns"), counts("", campaigns))
	oneCommit = floor("`sqlite3`, one commit", command("sqlite3 {changed.db}", "CREATE TABLE IF NOT EXISTS notes (n); INSERT INTO notes VALUES (1); SELECT changes()"), atLeast("", 1))
)

func starting() []*benchmark {
	reads := func(line string, want check) *benchmark {
		return timed(line, theLog, adloop(line+" --db {changed.db}"), want).beside(oneQuery)
	}
	changes := func(name, arguments string, want check, before ...string) *benchmark {
		for i := range before {
			before[i] += " --db {changed.db}"
		}
		return timed(name, theLog, after(adloop(name+" "+arguments+" --db {changed.db}"), before...), want).beside(oneCommit)
	}
	const importSafety = "models import {safety_model_v0.bin}"
	return []*benchmark{
		timed("help", "", command("adloop help"), prints("serve")).beside(bareStart).atUsualSize(),
		timed("version", "", command("adloop version"), prints("adloop")).beside(bareStart).atUsualSize(),
		timed("sample", "", command("adloop sample clicks"), writesBytes("clicks.csv", 10_000)).beside(bareStart).atUsualSize(),
		timed("completion", "", command("adloop completion bash"), prints("complete")).beside(bareStart).atUsualSize(),
		timed("demo --exit", "", adloop("demo --addr 127.0.0.1:0 --no-browser --seed {seed}"), atLeast("simulated_readers", 1)).beside(bareStart).atUsualSize(),
		timed("serve, until its first ad", theLog, startServer).beside(floor("bare `net/http`", startBare)),
		changes("keys create", "--role viewer", atLeast("key", 20)),
		reads("keys list", prints(`"keys"`)),
		timed("keys revoke", theLog, revokeKey, atLeast("revoked", 1)).beside(oneCommit),
		changes("people invite", "Pat --role viewer", atLeast("link", 20)),
		reads("people list", prints(`"people"`)),
		changes("signing-keys rotate", "", atLeast("keys", 1)),
		changes("signing-keys drop", "all", between("keys", 1, 1), "signing-keys rotate"),
		reads("signing-keys list", prints(`"keys"`)),
		reads("models list", atLeast("models", 1)),
		timed("models export", theLog, adloop("models export safety --db {changed.db}"), atLeast("file", 1)).beside(oneQuery),
		changes("models import", "{safety_model_v0.bin}", atLeast("version", 1)),
		changes("models pin", "safety 1", atLeast("pinned", 1), importSafety),
		changes("models unpin", "safety", between("pinned", 0, 0), "models pin safety"),
		changes("models rollback", "safety", between("version", 0, 0), importSafety, "models pin safety 1"),
		changes("models trial", "prompts 1", prints("trial"), "models import {dspy_program_v0.json}", "models unpin prompts"),
	}
}

func revokeKey(t *trial) (outcome, error) {
	made, err := t.do("adloop keys create --role viewer --db {changed.db}")
	if err != nil {
		return made, err
	}
	return adloop("keys revoke --db {changed.db} " + strings.TrimSpace(string(made.printed)))(t)
}

// visitConsole runs bench/console, whose one process is both the server and its visitor, and gives the cost of a page.
func visitConsole(t *trial) (outcome, error) {
	o, err := command("console -db {+site.db} -repeats 2 -budget 1m")(t)
	if err != nil {
		return o, err
	}
	var kinds int
	_, last, _ := strings.Cut(string(o.printed), "\n\n")
	_, last, _ = strings.Cut(last, "\n\n")
	if _, err := fmt.Sscanf(last, "%d kinds of page", &kinds); err != nil {
		return o, fmt.Errorf("reading %q: %w", last, err)
	}
	o.cost, o.traffic = o.each(3*kinds), traffic{calls: []call{{method: "GET", path: "/"}}, replyBytes: 20_000, connections: 1}
	o.printed, err = json.Marshal(kinds)
	return o, err
}
