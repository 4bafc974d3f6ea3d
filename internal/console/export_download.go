package console

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/table"
)

// exportStall is how long a download may rest. It may take as long as it likes.
const exportStall = time.Minute

// A download is a CSV file on its way to the browser.
type download struct {
	r       *request
	name    string
	begun   bool
	columns []string
	table   *table.Writer
	err     error
}

func (d *download) Write(p []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.r.download(d.name, "text/csv; charset=utf-8")
	}
	_ = http.NewResponseController(d.r.w).SetWriteDeadline(time.Now().Add(exportStall)) // without it, the server's own deadline holds
	return d.r.w.Write(p)
}

// header names the columns, parted by spaces.
func (d *download) header(names string) { d.columns = strings.Fields(names) }

// row writes cells of text, whole numbers, numbers and times. The first row gives the columns their kinds.
func (d *download) row(cells ...any) {
	if d.table == nil {
		d.open(cells)
	}
	if d.err != nil {
		return
	}
	for _, cell := range cells {
		switch value := cell.(type) {
		case int64:
			d.table.Int(value)
		case float64:
			d.table.Float(value)
		case time.Time:
			d.table.Time(value)
		default:
			d.table.Text(fmt.Sprint(value))
		}
	}
	d.err = d.table.EndRow()
}

func (d *download) open(first []any) {
	headings := make([]table.Heading, len(d.columns))
	for i, name := range d.columns {
		if headings[i].Name = name; i >= len(first) {
			continue
		}
		switch first[i].(type) {
		case int64:
			headings[i].Kind = table.Integer
		case float64:
			headings[i].Kind = table.Real
		case time.Time:
			headings[i].Kind = table.Timestamp
		}
	}
	d.table, d.err = table.NewWriter(d, "csv", headings)
}

func (d *download) close() error {
	if d.table == nil && d.columns != nil {
		d.open(nil)
	}
	if d.err != nil || d.table == nil {
		return d.err
	}
	return d.table.Close()
}
