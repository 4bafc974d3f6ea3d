package main

import (
	"path/filepath"

	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/table"
)

// A row is one line of the news files.
type row struct {
	model.NewsItem
	source string // wiki or huffpost
	date   string // empty for huffpost
	mixed  bool   // its heading is neither safe nor unsafe, as politics and health are
	unsafe bool
}

// readNews reads news.csv.gz and news_mixed.csv.gz from a folder.
func readNews(folder string) (rows []row, err error) {
	for _, name := range []string{"news.csv.gz", "news_mixed.csv.gz"} {
		if rows, err = appendRows(rows, filepath.Join(folder, name)); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func appendRows(rows []row, path string) ([]row, error) {
	r, err := table.Open(path, table.Options{Columns: []table.Column{
		{Name: "text", Required: true}, {Name: "category", Required: true},
		{Name: "source", Required: true}, {Name: "date", Required: true}, {Name: "unsafe"},
	}})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text, category, source, date, unsafe := r.Field("text"), r.Field("category"), r.Field("source"), r.Field("date"), r.Field("unsafe")
	for r.Next() {
		rows = append(rows, row{
			NewsItem: model.NewsItem{Text: text.String(), Heading: category.String()},
			source:   source.String(), date: date.String(),
			mixed: unsafe.Empty(), unsafe: !unsafe.Empty() && unsafe.Bool(),
		})
	}
	return rows, r.Err()
}

// wikiRows returns the Wikipedia rows of the years from the first up to, and without, the last.
func wikiRows(rows []row, from, before string) []row {
	return filter(rows, func(r row) bool { return r.source == "wiki" && from <= r.date && r.date < before })
}

func huffpostRows(rows []row) []row {
	return filter(rows, func(r row) bool { return r.source == "huffpost" })
}

func filter(rows []row, keep func(row) bool) (kept []row) {
	for _, r := range rows {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}
