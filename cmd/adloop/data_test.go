package main

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/adloop/adloop/internal/testdata"
)

func readRows(t *testing.T, name string) [][]string {
	file, err := os.Open(testdata.Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(unzipped).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// writeRows writes the header and the rows that are wanted to a new file.
func writeRows(t *testing.T, rows [][]string, wanted func(cell func(string) string) bool) string {
	kept := [][]string{rows[0]}
	for _, row := range rows[1:] {
		if wanted(func(name string) string { return row[slices.Index(rows[0], name)] }) {
			kept = append(kept, row)
		}
	}
	var out bytes.Buffer
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := csv.NewWriter(&out).WriteAll(kept); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(path, out.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// The built-in model was trained on Wikipedia's rows from before 2019.
func TestScreenOnHeldOutNews(t *testing.T) {
	t.Parallel()
	news, mixed := readRows(t, "data/text/news.csv.gz"), readRows(t, "data/text/news_mixed.csv.gz")
	laterWiki := func(cell func(string) string) bool { return cell("source") == "wiki" && cell("date") >= "2019" }
	expect(t, "", []string{"screen", writeRows(t, news, laterWiki)}, "rows>1000", "auc>0.96", "unsafe_blocked>0.88", "safe_blocked<0.08")

	huffPost := writeRows(t, news, func(cell func(string) string) bool { return cell("source") == "huffpost" })
	expect(t, "", []string{"screen", huffPost}, "rows=20588", "auc>0.92")

	politics := writeRows(t, mixed, func(cell func(string) string) bool { return laterWiki(cell) && cell("category") == "politics" })
	expect(t, "", []string{"screen", politics}, "rows>500", "blocked_share<0.15")
}

func TestReplayOfHeldOutTests(t *testing.T) {
	leaveRacesTo(t, "TestScripts/replay")
	tests, pairs := testdata.Path(t, "data/text/upworthy.csv.gz"), testdata.Path(t, "data/text/upworthy_pairs.csv.gz")
	t.Run("all traffic", func(t *testing.T) {
		if testing.Short() {
			t.Skip("it plays 40 million decisions")
		}
		t.Parallel()
		rows := readRows(t, "data/text/upworthy.csv.gz")
		part := func(name string) string {
			return writeRows(t, rows, func(cell func(string) string) bool { return cell("part") == name })
		}
		expect(t, "", []string{"replay", part("lola_test"), "--train", part("exploratory"), "--train", pairs}, "tests>3000", "policies.0.lift>0.2")
	})
	// The training file holds the replayed tests too, which must be left out.
	t.Run("a tenth of the traffic", func(t *testing.T) {
		t.Parallel()
		expect(t, "", []string{"replay", tests, "--part", "lola_test", "--train", tests, "--train", pairs, "--traffic", "0.1"}, "tests>3000", "policies.0.lift>0.115")
	})
}
