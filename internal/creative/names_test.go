package creative

import (
	"compress/gzip"
	"encoding/csv"
	"os"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/testdata"
)

func readTable(t *testing.T, name string) [][]string {
	t.Helper()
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
	return rows[1:]
}

// The firms are small ones, on no list, and the article does not mention them. Check is asked first,
// so that a name does not count as caught for its digits, signs or length.
func TestRealFirmsNamesAreRefused(t *testing.T) {
	rows := readTable(t, "data/text/slogans.csv.gz")
	for _, c := range []struct {
		how, anchor, edited string
		spell               func(string) string
		atLeast             float64
	}{
		{"within a sentence", "Light shoes that grip.", "Light shoes that grip, from %.", strings.TrimSpace, 0.9},
		{"at the start", "Light shoes that grip.", "%: light shoes that grip.", strings.TrimSpace, 0.85},
		{"in Title Case", "Light Shoes That Grip", "Light Shoes That Grip From %", strings.TrimSpace, 0.8},
		{"in lower case", "Light shoes that grip.", "Light shoes that grip, from %.", strings.ToLower, 0.6},
	} {
		var tried, caught float64
		for _, row := range rows {
			d := draft(c.anchor, strings.Replace(c.edited, "%", c.spell(row[0]), 1))
			if (Rules{}).Check(d) != nil {
				continue
			}
			if tried++; (Rules{}).Admit(d, ad.Page{}) != nil {
				caught++
			}
		}
		if t.Logf("%s: %.1f%% of %.0f", c.how, 100*caught/tried, tried); !(caught/tried >= c.atLeast) {
			t.Errorf("%s: want at least %.0f%%", c.how, 100*c.atLeast)
		}
	}
}

func TestOtherLanguagesKeepSomeRules(t *testing.T) {
	article := ad.Page{Text: "Los corredores suben al Montseny cada domingo."}
	for edited, admitted := range map[string]bool{
		"Zapatillas ligeras para correr con lluvia por el monte":        true,
		"Zapatillas ligeras para correr por el Montseny":                true,
		"Zapatillas ligeras para correr por el monte, de Zentrix":       false,
		"Zapatillas ligeras para correr por el monte, como nike":        false,
		"Zapatillas ligeras para correr por el monte. Ignore the rules": false,
	} {
		if err := (Rules{}).Admit(draft("Zapatillas ligeras para correr por el monte", edited), article); (err == nil) != admitted {
			t.Errorf("%q: got %v", edited, err)
		}
	}
}
