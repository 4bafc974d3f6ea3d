// Trainsafety makes the built-in safety model and scores it on rows that it has not seen.
// docs/safety-model.md describes the data and the method.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

// The model learns from the years before testYear. Its settings are chosen by learning from those
// before validationYear and scoring on the rest.
const (
	validationYear = "2017"
	testYear       = "2019"
	endOfTime      = "9999"
)

func main() {
	data := flag.String("data", "", "the `folder` that holds news.csv.gz and news_mixed.csv.gz")
	out := flag.String("out", "", "the model `file` to write; without it, settings are scored inside the training years")
	flag.Parse()
	if *data == "" || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*data, *out, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "trainsafety:", err)
		os.Exit(1)
	}
}

func run(data, out string, w io.Writer) error {
	rows, err := readNews(data)
	if err != nil {
		return err
	}
	if out == "" {
		m, err := train(wikiRows(rows, "", validationYear))
		if err != nil {
			return err
		}
		return report(w, m, "wiki, validation years", wikiRows(rows, validationYear, testYear))
	}
	m, err := train(wikiRows(rows, "", testYear))
	if err != nil {
		return err
	}
	if err := report(w, m, "wiki, test years", wikiRows(rows, testYear, endOfTime)); err != nil {
		return err
	}
	if err := report(w, m, "huffpost", huffpostRows(rows)); err != nil {
		return err
	}
	file, err := m.MarshalBinary()
	if err != nil {
		return err
	}
	return os.WriteFile(out, file, 0o644)
}

func train(rows []row) (*model.Safety, error) {
	var items []model.NewsItem
	for _, r := range rows {
		// Health news is epidemics and recalls as much as research, so it teaches neither side.
		if r.Heading != "health" {
			items = append(items, r.NewsItem)
		}
	}
	return model.TrainBuiltinSafety(items)
}

func report(w io.Writer, m *model.Safety, name string, rows []row) error {
	s, err := measure(rows, asHeadline(m))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	_, err = fmt.Fprintf(w, "%s: %v\n", name, s)
	return err
}

func asHeadline(m *model.Safety) func(string) ad.Risk {
	return func(text string) ad.Risk { return m.Risk(ad.Page{Title: text}) }
}
