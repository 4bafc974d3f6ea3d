package main

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/adloop/adloop/internal/storetest"
)

// TestMain puts the program on the PATH, for the scripts and the other tests alike.
func TestMain(m *testing.M) {
	// Under the race detector, each run of the program would otherwise sleep for a second as it ends.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0 "+os.Getenv("GORACE")); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"adloop": program})
}

func TestScripts(t *testing.T) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, run := range map[string]func(*testscript.TestScript, []string){
		"exits": exits, "json": checkJSON, "setjson": setFromJSON, "gzip": gzipFile, "cut": cutFile, "spoil": spoilFile, "sql": runSQL,
		"generate": generate, "released": released, "serve": serveCommand, "shutdown": shutdownCommand, "http": httpCommand, "await": await, "model": modelCommand,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			run(ts, args)
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: commands, RequireUniqueNames: true, Condition: storeCondition, Setup: func(env *testscript.Env) error {
		env.Values[serverKey{}] = new(*server)
		stored, _ := filepath.Abs(filepath.Join("testdata", "released")) // the scripts fail if it is wrong
		env.Setenv("RELEASED", stored)
		return usePostgres(t, env)
	}})
}

// exits STATUS COMMAND... runs a command that must fail with that status and print nothing on stdout.
func exits(ts *testscript.TestScript, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if failure, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(failure.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got error %v", args[0], err)
	}
	if out := ts.ReadFile("stdout"); out != "" {
		ts.Fatalf("a failed command printed %q", out)
	}
}

// json CONDITION... checks that stdout is one JSON object and nothing else, and that each condition holds of it.
func checkJSON(ts *testscript.TestScript, conditions []string) {
	ts.Check(holds(ts.ReadFile("stdout"), conditions))
}

// holds checks conditions such as runs.0.promoted=true, auc>0.9, rows<5, ad!=null and keys.#=2.
func holds(text string, conditions []string) error {
	if _, err := lookUp(text, ""); err != nil {
		return err
	}
	for _, condition := range conditions {
		at := strings.IndexAny(condition, "=<>!")
		got, err := lookUp(text, condition[:at])
		if err != nil {
			return err
		}
		want := strings.TrimPrefix(condition[at+1:], "=")
		x, xErr := strconv.ParseFloat(got, 64)
		y, yErr := strconv.ParseFloat(want, 64)
		numbers := xErr == nil && yErr == nil
		if !map[byte]bool{'=': got == want, '!': got != want, '<': numbers && x < y, '>': numbers && x > y}[condition[at]] {
			return fmt.Errorf("want %s, got %s", condition, got)
		}
	}
	return nil
}

func lookUp(text, path string) (string, error) {
	var object map[string]any
	if err := json.Unmarshal([]byte(text), &object); err != nil || object == nil {
		return "", fmt.Errorf("not one JSON object (%w): %.200q", err, text)
	}
	var value any = object
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		found := false
		switch v := value.(type) {
		case map[string]any:
			value, found = v[step]
		case []any:
			if i, err := strconv.Atoi(step); step == "#" {
				value, found = len(v), true
			} else if found = err == nil && i < len(v); found {
				value = v[i]
			}
		}
		if !found {
			return "", fmt.Errorf("there is no %s in %.2000s", path, text)
		}
	}
	if s, ok := value.(string); ok {
		return s, nil
	}
	encoded, err := json.Marshal(value)
	return string(encoded), err
}

// setjson VARIABLE PATH sets a variable to a value of the object on stdout.
func setFromJSON(ts *testscript.TestScript, args []string) {
	value, err := lookUp(ts.ReadFile("stdout"), args[1])
	ts.Check(err)
	ts.Setenv(args[0], value)
}

func writeFile(ts *testscript.TestScript, name string, content []byte) {
	ts.Check(os.WriteFile(ts.MkAbs(name), content, 0o600))
}

// gzip FILE writes FILE.gz.
func gzipFile(ts *testscript.TestScript, args []string) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write([]byte(ts.ReadFile(args[0])))
	ts.Check(errors.Join(err, w.Close()))
	writeFile(ts, args[0]+".gz", zipped.Bytes())
}

// released NAME unpacks a database that a released version wrote, as adloop.db.
func released(ts *testscript.TestScript, args []string) {
	zipped, err := os.ReadFile(filepath.Join("testdata", "released", args[0]+".db.gz"))
	ts.Check(err)
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	ts.Check(err)
	content, err := io.ReadAll(r)
	ts.Check(err)
	writeFile(ts, "adloop.db", content)
}

// cut FILE COPY copies the first half of a file.
func cutFile(ts *testscript.TestScript, args []string) {
	content := ts.ReadFile(args[0])
	writeFile(ts, args[1], []byte(content[:len(content)/2]))
}

// spoil FILE COPY copies a file with its last two thirds overwritten.
func spoilFile(ts *testscript.TestScript, args []string) {
	content := []byte(ts.ReadFile(args[0]))
	kept := len(content) / 3
	writeFile(ts, args[1], slices.Concat(content[:kept], bytes.Repeat([]byte("x"), len(content)-kept)))
}

// sql DATABASE STATEMENT does what another program might.
func runSQL(ts *testscript.TestScript, args []string) {
	if ts.Getenv(scriptDatabases) != "" {
		if address, err := standInFor(ts.Getenv(scriptDatabases), ts.MkAbs(args[0])); address != "" {
			ts.Check(errors.Join(err, storetest.Exec(address, "CREATE SCHEMA IF NOT EXISTS adloop; SET search_path = adloop; "+args[1]),
				writeStandIn(address, ts.MkAbs(args[0]))))
			return
		}
	}
	db, err := sql.Open("sqlite", ts.MkAbs(args[0]))
	ts.Check(err)
	_, err = db.Exec(args[1])
	ts.Check(errors.Join(err, db.Close()))
}

type serverKey struct{}

// serve FLAG... starts a server, and sets $URL and $ADDR.
func serveCommand(ts *testscript.TestScript, args []string) {
	var env []string
	for _, name := range []string{"ADLOOP_DB", "ADLOOP_ADDR", "ADLOOP_PUBLIC_URL", "ADLOOP_REWARD_WINDOW", scriptDatabases} {
		env = append(env, name+"="+ts.Getenv(name))
	}
	s, err := startServer(ts.MkAbs("."), env, args...)
	ts.Check(err)
	ts.Defer(s.kill)
	*ts.Value(serverKey{}).(**server) = s
	ts.Setenv("URL", s.url)
	ts.Setenv("ADDR", strings.TrimPrefix(s.url, "http://"))
}

// shutdown asks the server to stop, which it must do with status 0.
func shutdownCommand(ts *testscript.TestScript, _ []string) {
	ts.Check((*ts.Value(serverKey{}).(**server)).shutDown())
}

// http STATUS METHOD PATH [BODY] calls the server with the key in $KEY, and prints the reply.
func httpCommand(ts *testscript.TestScript, args []string) {
	status, reply, err := call(args[1], ts.Getenv("URL")+args[2], ts.Getenv("KEY"), strings.Join(args[3:], ""))
	ts.Check(err)
	if _, err = ts.Stdout().Write(reply); err != nil || strconv.Itoa(status) != args[0] {
		ts.Fatalf("want status %s, got %d: %s", args[0], status, reply)
	}
}

// await BODY CONDITION... asks for decisions until one meets the conditions, since a server follows its database in the background.
func await(ts *testscript.TestScript, args []string) {
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		_, reply, err := call("POST", ts.Getenv("URL")+"/v1/decisions", ts.Getenv("KEY"), args[0])
		ts.Check(err)
		if err = holds(string(reply), args[1:]); err == nil {
			_, err = ts.Stdout().Write(reply)
			ts.Check(err)
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("%v", err)
		}
	}
}
