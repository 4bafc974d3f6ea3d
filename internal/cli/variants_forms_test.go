package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"
)

// The types of a test's cells, beside string, bool and time.Time. A nil cell is missing.
type (
	idCell    int64
	countCell int64
	moneyCell float64
	shareCell float64
)

// A grid is a header and its rows.
type grid [][]any

func gridOf(header string, rows int, row func(i int) []any) grid {
	g := grid{nil}
	for name := range strings.SplitSeq(header, ",") {
		g[0] = append(g[0], name)
	}
	for i := range rows {
		g = append(g, row(i))
	}
	return g
}

// A csvForm says how a program spells and separates cells. The zero value gives the clean file.
type csvForm struct {
	separator   rune
	crlf        bool
	header      func(string) string
	id          string // a format
	mark, group string
	money       string // a format
	percent     bool
	truths      [2]string
	time        func(time.Time) string
	missing     string
	padding     string
	rows        func([][]string) [][]string
}

func (f csvForm) number(x float64, decimals int) string {
	whole, fraction, hasFraction := strings.Cut(strconv.FormatFloat(x, 'f', decimals, 64), ".")
	for at := len(whole) - 3; at > 0; at -= 3 {
		whole = whole[:at] + f.group + whole[at:]
	}
	if hasFraction && f.mark != "" {
		return whole + f.mark + fraction
	} else if hasFraction {
		return whole + "." + fraction
	}
	return whole
}

func (f csvForm) spell(cell any) string {
	switch v := cell.(type) {
	case nil:
		return f.missing
	case idCell:
		if f.id != "" {
			return fmt.Sprintf(f.id, v)
		}
	case countCell:
		return f.number(float64(v), 0)
	case moneyCell:
		if f.money != "" {
			return fmt.Sprintf(f.money, f.number(float64(v), 2))
		}
		return f.number(float64(v), -1)
	case shareCell:
		if f.percent {
			return f.number(100*float64(v), 1) + "%"
		}
		return f.number(float64(v), -1)
	case bool:
		if f.truths[0] != "" {
			return f.truths[oneIf(v)]
		}
		return fmt.Sprint(oneIf(v))
	case time.Time:
		if f.time != nil {
			return f.time(v)
		}
		return v.Format(time.RFC3339)
	}
	return fmt.Sprint(cell)
}

func (f csvForm) save(g grid) []byte {
	rows := make([][]string, len(g))
	for i, row := range g {
		for _, cell := range row {
			text := f.spell(cell)
			if i == 0 && f.header != nil {
				text = f.header(text)
			}
			rows[i] = append(rows[i], f.padding+text+f.padding)
		}
	}
	if f.rows != nil {
		rows = f.rows(rows)
	}
	var file bytes.Buffer
	w := csv.NewWriter(&file)
	if w.UseCRLF = f.crlf; f.separator != 0 {
		w.Comma = f.separator
	}
	_ = w.WriteAll(rows)
	return file.Bytes()
}

func layout(spelling string) func(time.Time) string {
	return func(t time.Time) string { return t.Format(spelling) }
}

func asWords(name string) string {
	return strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "_", " ")
}

func asReport(rows [][]string) [][]string {
	blank := make([]string, len(rows[0]))
	title := append([]string{"Report for March"}, blank[1:]...)
	return slices.Concat([][]string{title, {"# Exported 2026-04-01"}, blank}, rows[:2], [][]string{{}, blank}, rows[2:], [][]string{blank, blank})
}

// withTotals adds a row of sums, if the grid has a column to sum.
func withTotals(g grid) []byte {
	totals, summed := make([]any, len(g[0])), false
	for _, row := range g[1:] {
		for i, cell := range row {
			sum, _ := totals[i].(moneyCell)
			switch v := cell.(type) {
			case countCell:
				totals[i], summed = sum+moneyCell(v), true
			case moneyCell:
				totals[i], summed = sum+v, true
			}
		}
	}
	if totals[0] = "Total"; summed {
		g = append(slices.Clone(g), totals)
	}
	return csvForm{}.save(g)
}

func objects(g grid) (rows []map[string]any) {
	for _, row := range g[1:] {
		object := map[string]any{}
		for i, cell := range row {
			object[g[0][i].(string)] = cell
		}
		rows = append(rows, object)
	}
	return rows
}

func asJSONLines(g grid) []byte {
	var file bytes.Buffer
	for _, object := range objects(g) {
		_ = json.NewEncoder(&file).Encode(object)
	}
	return file.Bytes()
}

// asParquet writes typed columns. As floats, all numbers are so, as in pandas' columns with gaps.
func asParquet(g grid, floats bool, node func(parquet.Node) parquet.Node, options ...parquet.WriterOption) []byte {
	value := func(cell any) (parquet.Value, parquet.Node) {
		switch v := cell.(type) {
		case nil:
			return parquet.NullValue(), nil
		case string:
			return parquet.ValueOf(v), parquet.String()
		case bool:
			return parquet.ValueOf(v), parquet.Leaf(parquet.BooleanType)
		case time.Time:
			return parquet.ValueOf(v.UnixMicro()), parquet.Timestamp(parquet.Microsecond)
		case idCell, countCell:
			if !floats {
				return parquet.ValueOf(v), parquet.Int(64)
			}
		}
		x, _ := strconv.ParseFloat(fmt.Sprint(cell), 64)
		return parquet.ValueOf(x), parquet.Leaf(parquet.DoubleType)
	}
	root := columnsInOrder{Group: parquet.Group{}}
	rows := make([]parquet.Row, len(g)-1)
	for column, name := range g[0] {
		for i, row := range g[1:] {
			v, kind := value(row[column])
			if rows[i] = append(rows[i], v.Level(0, int(oneIf(kind != nil)), column)); kind != nil {
				root.Group[name.(string)] = parquet.Optional(node(kind))
			}
		}
		root.fields = append(root.fields, parquet.Group{name.(string): root.Group[name.(string)]}.Fields()...)
	}
	var file bytes.Buffer
	w := parquet.NewGenericWriter[any](&file, append(options, parquet.NewSchema("table", root))...)
	_, _ = w.WriteRows(rows)
	_ = w.Close()
	return file.Bytes()
}

type columnsInOrder struct {
	parquet.Group
	fields []parquet.Field
}

func (c columnsInOrder) Fields() []parquet.Field { return c.fields }

func zipped(content []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, _ = w.Write(content)
	_ = w.Close()
	return file.Bytes()
}

func asUTF16(text []byte) []byte {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	return encoded
}

// forms are the ways in which people's programs save a table. A form whose name ends in "piped" comes on standard input.
var forms = map[string]func(grid) []byte{
	"Excel, American": func(g grid) []byte {
		f := csvForm{crlf: true, header: asWords, group: ",", money: "$%s", percent: true, truths: [2]string{"FALSE", "TRUE"}, time: layout("1/2/2006 3:04 PM")}
		return append([]byte("\ufeff"), f.save(g)...)
	},
	"Excel, German": csvForm{
		separator: ';', crlf: true, mark: ",", group: ".", money: "%s €", truths: [2]string{"FALSCH", "WAHR"}, time: layout("02.01.2006 15:04"),
	}.save,
	"Excel, Unicode text": func(g grid) []byte {
		return asUTF16(csvForm{separator: '\t', crlf: true, mark: ",", group: ".", money: "%s", header: strings.ToUpper, time: layout("02/01/2006 15:04")}.save(g))
	},
	"Excel's sep= line": func(g grid) []byte {
		return append([]byte("sep=;\n"), csvForm{separator: ';', id: `="%d"`, mark: ",", group: "\u00a0", money: "%s EUR", percent: true}.save(g)...)
	},
	"a report":        csvForm{rows: asReport, header: asWords, time: layout("2 Jan 2006 15:04")}.save,
	"a row of totals": withTotals,
	"typed by hand":   csvForm{padding: " ", group: ",", truths: [2]string{"no", "Yes"}, missing: "n/a", time: layout("January 2, 2006 3:04pm")}.save,
	"pandas": csvForm{id: "%d.0", truths: [2]string{"False", "True"}, time: func(t time.Time) string {
		return t.In(time.FixedZone("", 19800)).Format("2006-01-02 15:04:05-07:00")
	}, rows: func(rows [][]string) [][]string {
		for i := range rows {
			rows[i] = append([]string{strings.TrimPrefix(strconv.Itoa(i-1), "-1")}, rows[i]...)
		}
		return rows
	}}.save,
	"R": csvForm{header: strings.NewReplacer("_", ".").Replace, missing: "NA", truths: [2]string{"FALSE", "TRUE"}, time: layout(time.DateTime)}.save,
	"a database dump, gzipped and piped": func(g grid) []byte {
		return zipped(csvForm{separator: '\t', missing: `\N`, truths: [2]string{"f", "t"}, time: func(t time.Time) string { return fmt.Sprint(t.UnixMilli()) }}.save(g))
	},
	"JSON Lines": asJSONLines,
	"a JSON array from PowerShell": func(g grid) []byte {
		file, _ := json.MarshalIndent(objects(g), "", "  ")
		return asUTF16(file)
	},
	"Parquet": func(g grid) []byte {
		return asParquet(g, false, func(n parquet.Node) parquet.Node { return n }, parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(7))
	},
	"Parquet with dictionaries and floats, piped": func(g grid) []byte {
		return asParquet(g, true, func(n parquet.Node) parquet.Node { return parquet.Encoded(n, &parquet.RLEDictionary) },
			parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1))
	},
}
