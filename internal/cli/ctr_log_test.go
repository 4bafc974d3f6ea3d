package cli

import (
	"strings"
	"testing"
)

func TestAFeatureThatComesLateInTheLogIsAColumn(t *testing.T) {
	inFolderOfCleanTables(t)
	file := csvForm{}.save(gridOf("time,campaign,text,click,features", 3000, func(i int) []any {
		features := ""
		if i >= 1500 {
			features = []string{`{"plan":"paid"}`, `{"plan":"free"}`}[i%2]
		}
		return []any{hoursIn(i / 10), "late", "Shoes", i >= 1500 && i%4 == 0 || i%51 == 0, features}
	}))
	got, err := resultOf(t, string(file), "import decisions FILE", "ctr train --db adloop.db --campaign late --json")
	if err != nil || !strings.Contains(got, `"name":"plan"`) {
		t.Errorf("got %s, %v; want a column named plan", got, err)
	}
}
