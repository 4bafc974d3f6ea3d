package cli

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func hoursIn(i int) time.Time {
	return time.Date(2026, 3, 4, 9, 30, 0, 0, time.UTC).Add(time.Duration(i) * 7 * time.Hour)
}

func pick[T any](i int, from ...T) T { return from[i%len(from)] }

func missingUnless(present bool, cell any) any {
	if present {
		return cell
	}
	return nil
}

func someChannel(i int) string {
	return pick(i*i+i/3, "Email", "Paid search", "Social", "Display, video", "Café")
}

func someHeadline(i int) string {
	return pick(i, "Ten ways to bake bread", `Bomb kills "dozens", police say`, "Trail shoes; a review", "Flood deaths rise") + fmt.Sprint(" in week ", i)
}

var grids = map[string]grid{
	"segments": gridOf("user,segment", 12, func(i int) []any { return []any{idCell(1000 + i), pick(i, "young", "old", "NA")} }),
	"users":    gridOf("user", 5, func(i int) []any { return []any{idCell(1000 + 2*i)} }),
	"summary": gridOf("user,ad,displays,clicks", 24, func(i int) []any {
		return []any{idCell(1000 + i/2), idCell(i % 2), countCell(pick(i, 1000, 950, 12500)), countCell(i)}
	}),
	"log": gridOf("reward,propensity,action,target_action,device", 60, func(i int) []any {
		return []any{i%5 < 2, pick[shareCell](i, 0.5, 0.25, 0.125), idCell(i % 3), idCell(i % 2), pick(i/2, "phone", "desk")}
	}),
	"clicks": gridOf("site_name,time,price,seen_before,click", 80, func(i int) []any {
		return []any{pick(i, "news", "sport", "food"), hoursIn(i), missingUnless(i%9 > 0, moneyCell(950+i*i%17*20)), i%4 == 0, i%3 == 0 || i%7 == 0}
	}),
	"journeys": gridOf("journey_id,time,channel,converted,value,end_time", 60, func(i int) []any {
		return []any{idCell(i / 3), hoursIn(i), someChannel(i), i/3%2 == 0, missingUnless(i/3%2 == 0, moneyCell(990.5+float64(i/3))), missingUnless(i/3%4 > 0, hoursIn(i/3*3+4))}
	}),
	"events": gridOf("user_id,time,channel,conversion,value", 60, func(i int) []any {
		return []any{idCell(i / 5), hoursIn(i), missingUnless(i%10 != 4, someChannel(i)), i%10 == 4, missingUnless(i%10 == 4, moneyCell(980+i))}
	}),
	"paths": gridOf("path,total_conversions,total_conversion_value,total_null", 8, func(i int) []any {
		return []any{someChannel(i) + " > " + someChannel(i+1), countCell(400 * i), moneyCell(1250.25 * float64(i)), countCell(2000)}
	}),
	"spend": gridOf("channel,spend", 4, func(i int) []any {
		return []any{pick(i, "Email", "Social", "Café", "Radio"), missingUnless(i < 3, pick[moneyCell](i, 1200.5, 950, 12000))}
	}),
	"tests": gridOf("test_id,headline,impressions,clicks", 12, func(i int) []any {
		return []any{idCell(i / 3), someHeadline(i), countCell(pick(i, 1000, 950, 1200)), countCell(5 + i*i%11)}
	}),
	"pairs": gridOf("test_id,winner,loser", 12, func(i int) []any { return []any{idCell(100 + i), someHeadline(20 + i), someHeadline(41 + i)} }),
	"articles": gridOf("url,title,text,unsafe", 6, func(i int) []any {
		return []any{fmt.Sprint("https://example.com/", i), someHeadline(i), "The story.\n" + someHeadline(i), missingUnless(i > 0, i%2 == 1)}
	}),
	"campaigns": gridOf("id,brand,destination,text,holdout,paused,start,max_impressions", 3, func(i int) []any {
		return []any{idCell(70 + i), "Café", "https://example.com/", someHeadline(4 * i), shareCell(0.125), i == 0, hoursIn(i * 24), countCell(pick(i, 100_000, 950))}
	}),
	"labels": gridOf("text,approved,clarity,timestamp", 8, func(i int) []any {
		return []any{someHeadline(i), i%2 == 0, missingUnless(i > 0, shareCell(0.75)), hoursIn(9 * i)}
	}),
	"decisions": gridOf("request_id,timestamp,campaign_id,creative_text,propensity,click,value,user_id", 12, func(i int) []any {
		return []any{idCell(500 + i), hoursIn(5 * i), "shoes", someHeadline(i % 3), missingUnless(i > 0, shareCell(0.25)), i%3 == 0, missingUnless(i == 3, moneyCell(1059.9)), missingUnless(i%4 > 0, idCell(i))}
	}),
}

// A tableUse is one place where a command reads a table: FILE, in the first of the commands that has it.
// Other tables are given clean, as NAME.csv.
type tableUse struct {
	place, grid string
	commands    []string
}

func imported(kind, grid string, shownBy ...string) tableUse {
	// The clean file changes nothing afterwards only if the other said the same.
	commands := []string{"import " + kind + " FILE --json", "import " + kind + " " + grid + ".csv --json"}
	return tableUse{"import " + kind, grid, append(commands, shownBy...)}
}

var tableUses = []tableUse{
	{"recommend --segments", "segments", []string{"recommend --segments FILE --summary summary.csv --json"}},
	{"recommend --summary", "summary", []string{"recommend --segments segments.csv --summary FILE --json"}},
	{"recommend --users", "users", []string{"recommend --segments segments.csv --summary summary.csv --users FILE"}},
	{"evaluate", "log", []string{"evaluate FILE --json"}},
	{"ctr train", "clicks", []string{"ctr train FILE --out out.bin", "ctr predict out.bin clicks.csv"}},
	{"ctr train", "clicks", []string{"ctr train FILE --model c45 --out out.bin", "ctr predict out.bin clicks.csv"}},
	{"ctr train --test", "clicks", []string{"ctr train clicks.csv --test FILE --json"}},
	{"ctr predict", "clicks", []string{"ctr train clicks.csv --out out.bin", "ctr predict out.bin FILE"}},
	{"attribute", "journeys", []string{"attribute FILE --model time-decay --credits -"}},
	{"attribute", "events", []string{"attribute FILE --model time-decay --json"}},
	{"attribute", "paths", []string{"attribute FILE --model markov --json"}},
	{"attribute --spend", "spend", []string{"attribute paths.csv --model linear --spend FILE --json"}},
	{"replay", "tests", []string{"replay FILE --traffic 0.05 --json"}},
	{"replay --train", "pairs", []string{"replay tests.csv --train FILE --traffic 0.05 --json"}},
	{"screen", "articles", []string{"screen FILE --json --out out.csv"}},
	imported("campaigns", "campaigns"),
	imported("labels", "labels", "export labels"),
	imported("articles", "articles"),
	imported("segments", "segments"),
	imported("decisions", "decisions", "export decisions"),
	imported("touches", "events", "export journeys"),
}

// notTables are the places where a command reads or names a file that is no table.
var notTables = []string{
	"attribute --load", "ctr train --resume", "ctr train --spark-binary", "ctr show", "models import", "generate --article", "backup", "restore",
}

func TestEveryPlaceThatReadsAFileIsKnown(t *testing.T) {
	known := func(place string) {
		if !slices.Contains(notTables, place) && !slices.ContainsFunc(tableUses, func(u tableUse) bool { return u.place == place }) {
			t.Errorf("%s takes a file: add it to tableUses, or to notTables", place)
		}
	}
	var visit func(*cobra.Command)
	visit = func(c *cobra.Command) {
		name := strings.TrimPrefix(c.CommandPath(), "adloop ")
		if strings.Contains(c.Use, "FILE") && !strings.Contains(c.Use, "--") {
			known(name)
		}
		c.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if kind, usage := pflag.UnquoteUsage(f); kind == "file" && !strings.Contains(usage, "write") && !strings.Contains(usage, "save") {
				known(name + " --" + f.Name)
			}
		})
		for _, child := range c.Commands() {
			visit(child)
		}
	}
	visit(new(app).root())
}

// incidental matches what may differ between two forms of a table: timings, and labels, which are shown as the file spells them.
var incidental = regexp.MustCompile(`"\w*(seconds|per_second)":[^,}]*|"(classes|positive)":(\[[^\]]*\]|"\w*")|(?m:^(\d+),\w+,)`)

// lastDigits depend on the order in which columns are summed.
var lastDigits = regexp.MustCompile(`(\.\d{5})\d+`)

// result runs the commands with a file, and returns what they print from the one that reads it on.
func (u tableUse) result(t *testing.T, file []byte, piped bool) (string, error) {
	t.Helper()
	name := "given"
	if err := os.WriteFile(name, file, 0o600); err != nil {
		t.Fatal(err)
	}
	if piped {
		input, err := os.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		defer func(stdin *os.File) { os.Stdin, _ = stdin, input.Close() }(os.Stdin)
		os.Stdin, name = input, "-"
	}
	_ = os.Remove("adloop.db")
	var printed bytes.Buffer
	for _, line := range u.commands {
		a := &app{stdout: &printed, stderr: new(bytes.Buffer)}
		root := a.root()
		root.SetArgs(strings.Fields(strings.Replace(line, "FILE", name, 1)))
		if err := root.ExecuteContext(t.Context()); err != nil {
			return "", err
		} else if strings.Contains(line, "--out out.bin") {
			printed.Reset() // The predictions show the model.
		}
	}
	return lastDigits.ReplaceAllString(incidental.ReplaceAllString(printed.String(), ""), "$1"), nil
}

func inFolderOfCleanTables(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("ADLOOP_DB", "")
	for name, g := range grids {
		if err := os.WriteFile(name+".csv", csvForm{}.save(g), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEveryFormOfATableGivesTheCleanResult(t *testing.T) {
	inFolderOfCleanTables(t)
	for _, use := range tableUses {
		t.Run(use.place, func(t *testing.T) {
			g := grids[use.grid]
			want, err := use.result(t, csvForm{}.save(g), false)
			if err != nil {
				t.Fatal(err)
			}
			if other, err := use.result(t, csvForm{}.save(g[:len(g)*3/4]), false); err != nil || other == want {
				t.Fatalf("fewer rows must give another result: %v\n%s", err, want)
			}
			for name, save := range forms {
				if got, err := use.result(t, save(g), strings.HasSuffix(name, "piped")); err != nil {
					t.Errorf("%s: %v", name, err)
				} else if got != want {
					same := 0
					for same < min(len(got), len(want)) && got[same] == want[same] {
						same++
					}
					t.Errorf("%s: got …%.150q, want …%.150q", name, got[max(same-40, 0):], want[max(same-40, 0):])
				}
			}
		})
	}
}

func TestAMissingIDNamesNoJourney(t *testing.T) {
	inFolderOfCleanTables(t)
	for _, line := range []string{"attribute FILE --model last", "import touches FILE"} {
		file := "user_id,time,channel,conversion\nu,2026-03-04,Email,1\nNULL,2026-03-05,Email,1\n"
		if _, err := (tableUse{commands: []string{line}}).result(t, []byte(file), false); err == nil || !strings.HasPrefix(err.Error(), "given:3: ") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestSpendTakesColumnFlags(t *testing.T) {
	inFolderOfCleanTables(t)
	use := tableUse{commands: []string{"attribute paths.csv --model linear --spend FILE --column spend=Budget --json"}}
	if got, err := use.result(t, []byte("channel,Budget\nEmail,\"9,000\"\n"), false); err != nil || !strings.Contains(got, `"spend":9000`) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCTRLeavesOutRoundedIDs(t *testing.T) {
	inFolderOfCleanTables(t)
	file := "site_id,kind,click\n" + strings.Repeat("1.23457E+15,a,1\n2.2E+15,b,0\n", 20)
	if got, err := (tableUse{commands: []string{"ctr train FILE --json"}}).result(t, []byte(file), false); err != nil || !strings.Contains(got, roundedIDs) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRoundedIDsAndUnclearDatesAreRefusedEverywhere(t *testing.T) {
	inFolderOfCleanTables(t)
	for cause, form := range map[string]csvForm{
		"has rounded":       {id: "1.2%dE+15"},
		"pass --date-order": {time: func(time.Time) string { return "03/04/2026" }},
	} {
		for _, use := range tableUses {
			file := form.save(grids[use.grid])
			if bytes.Equal(file, csvForm{}.save(grids[use.grid])) {
				continue
			}
			if _, err := use.result(t, file, false); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s with %s: got %v, want %q", use.place, use.grid, err, cause)
			}
		}
	}
}
