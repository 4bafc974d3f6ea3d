package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// warn writes a line to stderr.
func (a *app) warn(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, withoutPasswords(fmt.Sprintf(format, args...)))
}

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

// count spells a number of things, as in "1 row" and "2 rows".
func count[N int | int64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func percent(share float64, digits int) string {
	return strconv.FormatFloat(100*share, 'f', digits, 64) + "%"
}

func signedPercent(share float64) string { return fmt.Sprintf("%+.1f%%", 100*share) }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

const progressSteps = 1000

// progress shows a bar with an estimate on a terminal. set takes the share done, and finish removes the bar.
func (a *app) progress(label string) (set func(share float64), finish func()) {
	if !isTerminal(a.stderr) {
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
