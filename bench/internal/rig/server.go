// Package rig starts the real adloop binary, and a Postgres for it, on loopback. It runs on Linux.
package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// A Site is a binary with its database and an admin's key.
type Site struct{ Adloop, DB, Key string }

// NewSite makes the database if there is none.
func NewSite(ctx context.Context, adloop, db string) (*Site, error) {
	s := &Site{Adloop: adloop, DB: db}
	out, err := s.Run(ctx, "keys", "create", "--role", "admin")
	s.Key = strings.TrimSpace(string(out))
	return s, err
}

// Run runs a command on the database, and returns what it prints.
func (s *Site) Run(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, s.Adloop, append(args, "--db", s.DB)...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return out, fmt.Errorf("adloop %s: %w\n%.2000s%s", args[0], err, out, &stderr)
	}
	return out, nil
}

// A Server is one run of adloop serve.
type Server struct {
	URL     string
	Process *os.Process
}

// Serve starts a server. Flags override the site's database, and the free port that it would listen on.
func (s *Site) Serve(ctx context.Context, log io.Writer, flags ...string) (*Server, error) {
	command := exec.CommandContext(ctx, s.Adloop, append([]string{"serve", "--json", "--db", s.DB, "--addr", "127.0.0.1:0"}, flags...)...)
	command.Stderr = log
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	server := &Server{Process: command.Process}
	if err := json.NewDecoder(stdout).Decode(&struct{ URL *string }{&server.URL}); err != nil {
		server.Kill()
		return nil, fmt.Errorf("the server did not start: %w", err)
	}
	return server, stdout.Close()
}

// Kill ends the server with SIGKILL, if it still runs.
func (s *Server) Kill() {
	_ = s.Process.Kill()
	_, _ = s.Process.Wait()
}

var client = &http.Client{
	Timeout: 15 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Call makes a request with the site's key. It decodes a reply with status 200 into reply, unless that is nil.
func (s *Site) Call(ctx context.Context, method, url, body string, reply any) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+s.Key)
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	content, err := io.ReadAll(response.Body)
	if text, wanted := reply.(*string); wanted {
		*text = string(content)
	} else if err == nil && reply != nil && response.StatusCode == http.StatusOK {
		err = json.Unmarshal(content, reply)
	}
	return response.StatusCode, err
}

// Put stores a site or a campaign.
func (s *Site) Put(ctx context.Context, url, body string) error {
	var reply string
	status, err := s.Call(ctx, http.MethodPut, url, body, &reply)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("PUT %s: %s", url, reply)
	}
	return err
}

// Metrics returns a server's metrics, by their names with labels.
func (s *Site) Metrics(ctx context.Context, server string) (map[string]float64, error) {
	var text string
	_, err := s.Call(ctx, http.MethodGet, server+"/metrics", "", &text)
	metrics := map[string]float64{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 2 {
			metrics[fields[0]], _ = strconv.ParseFloat(fields[1], 64) // Prometheus's library wrote it
		}
	}
	return metrics, err
}

// Sleep waits, and reports whether the context outlasted the wait.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
