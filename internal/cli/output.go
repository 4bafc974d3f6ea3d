package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/adloop/adloop/internal/ad"
)

// warn writes a line to stderr.
func (a *app) warn(format string, args ...any) { _, _ = fmt.Fprintf(a.stderr, format+"\n", args...) }

// A sheet is output for a person. Its cells line up within each run of rows.
type sheet struct{ w *tabwriter.Writer }

// row writes cells. Text stays text: it cannot start a new cell or line, or steer the terminal.
func (s sheet) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, fmt.Sprint(cell))
	}
	_, _ = fmt.Fprintln(s.w, strings.Join(texts, "\t")) // Flush reports the error
}

func (s sheet) line(format string, args ...any) { s.row(fmt.Sprintf(format, args...)) }

// print writes the result as JSON or, without --json, as show lays it out.
func (a *app) print(result any, show func(sheet)) error {
	if a.json {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	buffered := bufio.NewWriter(a.stdout)
	s := sheet{tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)}
	show(s)
	return errors.Join(s.w.Flush(), buffered.Flush())
}

func percent(share float64, digits int) string {
	return strconv.FormatFloat(100*share, 'f', digits, 64) + "%"
}

func signedPercent(share float64) string { return fmt.Sprintf("%+.1f%%", 100*share) }

// writeFile makes a file whole or not at all. What is not a plain file, such as a pipe, is written in place.
func writeFile(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft, flags, mode := fmt.Sprintf("%s.%d.part", path, os.Getpid()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, os.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		if mode = info.Mode().Perm(); !info.Mode().IsRegular() {
			draft, flags = path, os.O_WRONLY
		}
	}
	file, err := os.OpenFile(draft, flags, mode)
	if err != nil {
		return ad.Errorf(ad.Invalid, "cannot write %s: %v", path, errors.Unwrap(err))
	}
	if err = errors.Join(write(file), file.Close()); draft == path {
		return err
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // the first error is the cause
	}
	return err
}

const progressSteps = 1000

// progress shows a bar with an estimate on a terminal. set takes the share done, and finish removes the bar.
func (a *app) progress(label string) (set func(share float64), finish func()) {
	if file, ok := a.stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func(float64) {}, func() {}
	}
	bar := progressbar.NewOptions(progressSteps, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(label),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetPredictTime(true), progressbar.OptionClearOnFinish())
	shown := 0
	return func(share float64) {
		if step := int(share * (progressSteps - 1)); step > shown {
			shown = step
			_ = bar.Set(step) // a bar is not worth failing for
		}
	}, func() { _ = bar.Finish() }
}

// writeOutput writes to a file, or to stdout if the path is empty or "-". It never writes over the database.
func (a *app) writeOutput(path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(a.stdout)
	}
	out, outErr := os.Stat(path)
	if db, err := os.Stat(a.db); err == nil && outErr == nil && os.SameFile(db, out) {
		return ad.Errorf(ad.Invalid, "%s is the database", path)
	}
	return writeFile(path, write)
}
