package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// command prepares a run of the program in a folder, without the developer's own settings.
func command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("adloop", args...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "ADLOOP_") })
	return cmd
}

// run returns what the program prints.
func run(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := command(dir, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("adloop %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return out
}

// expect runs the program with --json, and checks conditions on what it prints.
func expect(t *testing.T, dir string, args []string, conditions ...string) {
	t.Helper()
	out := run(t, dir, append(args, "--json")...)
	t.Logf("%.600s", out)
	if err := holds(string(out), conditions); err != nil {
		t.Error(err)
	}
}

type server struct {
	url string
	cmd *exec.Cmd
	log bytes.Buffer
}

func startServer(dir string, env []string, args ...string) (*server, error) {
	s := &server{cmd: command(dir, append([]string{"serve", "--json"}, args...)...)}
	s.cmd.Env, s.cmd.Stderr = append(s.cmd.Env, env...), &s.log
	stdout, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	var started struct{ URL string }
	if err := json.NewDecoder(stdout).Decode(&started); err != nil {
		s.kill()
		return nil, fmt.Errorf("the server did not start: %w\n%s", err, &s.log)
	}
	s.url = started.URL
	return s, nil
}

// kill ends the server with SIGKILL, if it still runs.
func (s *server) kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

func needSignals(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no signals")
	}
}

// leaveRacesTo skips a test that takes minutes under the race detector, where others run the same code.
func leaveRacesTo(t *testing.T, others string) {
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("too slow under the race detector; see " + others)
	}
}

// shutDown asks the server to stop. On Windows it can only be killed.
func (s *server) shutDown() error {
	if runtime.GOOS == "windows" {
		s.kill()
		return nil
	}
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	if err := s.cmd.Wait(); err != nil {
		return fmt.Errorf("the server ended with %w\n%s", err, &s.log)
	}
	return nil
}

const connections = 32

var client = &http.Client{
	Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: connections},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func call(method, url, key, body string) (status int, reply []byte, err error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

func TestASignalEndsACommandThatWaitsForInput(t *testing.T) {
	needSignals(t)
	t.Parallel()
	for _, args := range [][]string{{"screen", "-"}, {"import", "labels", "-"}, {"replay", "-"}, {"models", "import", "-"}} {
		var stderr bytes.Buffer
		cmd := command(t.TempDir(), args...)
		cmd.Stderr = &stderr
		input, err := cmd.StdinPipe()
		if err = errors.Join(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		// This is more than a pipe holds, so the command is reading once it has been written.
		_, err = io.WriteString(input, "text,approved,test_id,headline,impressions,clicks\n"+strings.Repeat("Fine,1,1,Fine,0,0\n", 10_000))
		if err = errors.Join(err, cmd.Process.Signal(syscall.SIGTERM)); err != nil {
			t.Fatal(err)
		}
		giveUp := time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		if giveUp.Stop(); cmd.ProcessState.ExitCode() != 1 || stderr.String() != "interrupted\n" {
			t.Errorf("adloop %v ended with %v: %s", args, cmd.ProcessState, &stderr)
		}
	}
}
