// Release builds the release archives and their checksums. Run it from the root of the checkout:
//
//	go run ./internal/release [-version v1.2.3] [-out dist] [OS/ARCH]...
//
// The same source, version and Go toolchain give the same bytes, on any machine.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const (
	mainPackage     = "./cmd/adloop"
	versionVariable = "github.com/adloop/adloop/internal/cli.release"
)

var (
	allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	// shipped are the files and folders that go beside the program.
	shipped      = []string{"CHANGELOG.md", "LICENSE", "NOTICE", "README.md", "deploy", "docs"}
	validVersion = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+-]*$`)
)

func main() {
	log.SetFlags(0)
	version := flag.String("version", "", "the release's name (default what git describe says)")
	out := flag.String("out", "dist", "the `folder` for the archives")
	flag.Parse()
	if err := release(*version, *out, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func release(version, out string, targets []string) (err error) {
	if len(targets) == 0 {
		targets = allTargets
	}
	if i := slices.IndexFunc(targets, func(t string) bool { return !slices.Contains(allTargets, t) }); i >= 0 {
		return fmt.Errorf("%q is not one of %s", targets[i], strings.Join(allTargets, ", "))
	}
	documents, err := readFiles(shipped)
	if err != nil {
		return fmt.Errorf("%w; run this from the root of the checkout", err)
	}
	if version == "" {
		if version, err = output(exec.Command("git", "describe", "--tags", "--always", "--dirty")); err != nil {
			return fmt.Errorf("%w; name the release with -version", err)
		}
	}
	if !validVersion.MatchString(version) {
		return fmt.Errorf("%q is not a version such as v1.2.3", version)
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range targets {
		goos, goarch, _ := strings.Cut(target, "/")
		name, archive, err := platform{goos, goarch}.archive(version, documents)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Print(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

type platform struct{ os, arch string }

func (p platform) archive(version string, documents []file) (name string, content []byte, err error) {
	program, err := p.build(version)
	if err != nil {
		return "", nil, err
	}
	licences, err := p.licences()
	if err != nil {
		return "", nil, err
	}
	files := append([]file{program, licences}, documents...)
	folder := strings.Join([]string{"adloop", version, p.os, p.arch}, "_")
	if p.os == "windows" {
		content, err = zipped(folder, files)
		return folder + ".zip", content, err
	}
	content, err = tarred(folder, files)
	return folder + ".tar.gz", content, err
}

func (p platform) build(version string) (file, error) {
	program := file{name: "adloop", executable: true}
	if p.os == "windows" {
		program.name += ".exe"
	}
	scratch, err := os.MkdirTemp("", "adloop-release-")
	if err != nil {
		return program, err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // the system clears what is left
	path := filepath.Join(scratch, program.name)
	if _, err := p.goTool("build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X "+versionVariable+"="+version, "-o", path, mainPackage); err != nil {
		return program, err
	}
	if p == (platform{runtime.GOOS, runtime.GOARCH}) { // the linker says nothing of a variable that does not exist
		if said, err := output(exec.Command(path, "--version")); err != nil || !slices.Contains(strings.Fields(said), version) {
			return program, errors.Join(fmt.Errorf("the program says %q, and not %s", said, version), err)
		}
	}
	program.content, err = os.ReadFile(path)
	return program, err
}

// goTool runs go for the platform, and overrules the builder's own settings that would change the program.
func (p platform) goTool(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch, "GOAMD64=v1", "GOARM64=v8.0",
		"CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOWORK=off", "GOEXPERIMENT=", "GOFIPS140=off")
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", cmd.Args[0], cmd.Args[1], err)
	}
	return strings.TrimSpace(string(out)), nil
}
