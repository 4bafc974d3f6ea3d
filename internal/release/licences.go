package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// wordNetList is embedded in the program, and has WordNet's licence as its comments.
const wordNetList = "internal/creative/names_learned.txt"

var (
	licenceName = regexp.MustCompile(`(?i)(^|[-_])(licen[cs]e|copying)`)
	noticeName  = regexp.MustCompile(`(?i)^(notice|patents|copyright)`)
)

// licences gathers the licences and notices of all that is linked into the program on this platform.
func (p platform) licences() (file, error) {
	const format = `{{if not .Module}}{{if eq .ImportPath "runtime"}}Go	{{.Root}}	{{.Root}}{{end}}` +
		`{{else if not .Module.Main}}{{.Module.Path}}@{{.Module.Version}}	{{.Module.Dir}}	{{.Dir}}{{end}}`
	listed, err := p.goTool("list", "-deps", "-f", format, mainPackage)
	if err != nil {
		return file{}, err
	}
	texts := map[string]string{}
	for line := range strings.Lines(listed) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if err := addLicences(texts, fields[0], fields[1], fields[2]); err != nil {
			return file{}, err
		}
	}
	words, err := os.ReadFile(wordNetList)
	if err != nil {
		return file{}, err
	}
	for line := range strings.Lines(string(words)) {
		if comment, ok := strings.CutPrefix(line, "#"); ok {
			texts[wordNetList] += strings.TrimPrefix(comment, " ")
		}
	}
	gathered := bytes.NewBufferString("The adloop program includes the works below, under these terms.\n")
	for _, title := range slices.Sorted(maps.Keys(texts)) {
		fmt.Fprintf(gathered, "\n%[1]s\n%[2]s\n%[1]s\n\n%[3]s\n", strings.Repeat("=", 80), title, strings.TrimRight(texts[title], "\r\n"))
	}
	return file{name: "THIRD_PARTY_LICENSES.txt", content: gathered.Bytes()}, nil
}

// addLicences reads those in a package's folder and above it, up to its module's root. It must find one.
func addLicences(texts map[string]string, module, root, packageFolder string) error {
	licensed := false
	for folder := packageFolder; len(folder) >= len(root); folder = filepath.Dir(folder) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if !licenceName.MatchString(entry.Name()) && !noticeName.MatchString(entry.Name()) {
				continue
			}
			// It may be a folder of licences.
			err := filepath.WalkDir(filepath.Join(folder, entry.Name()), func(path string, found fs.DirEntry, err error) error {
				if err != nil || found.IsDir() || filepath.Ext(path) == ".go" {
					return err
				}
				text, err := os.ReadFile(path)
				texts[module+filepath.ToSlash(path[len(root):])] = string(text)
				licensed = licensed || licenceName.MatchString(entry.Name())
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	if !licensed {
		return fmt.Errorf("%s has no licence in %s", module, root)
	}
	return nil
}
