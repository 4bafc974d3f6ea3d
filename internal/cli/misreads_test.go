package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func resultOf(t *testing.T, file string, commands ...string) (string, error) {
	t.Helper()
	return tableUse{commands: commands}.result(t, []byte(file), false)
}

func TestAWordForNoValueIsAnEmptyCell(t *testing.T) {
	inFolderOfCleanTables(t)
	for file, commands := range map[string][]string{
		"journey_id,time,channel,converted\n1,2026-03-01,a,1\n2,@,@,1\n3,2026-03-01,@,0\n":      {"attribute FILE --model last --json"},
		"user_id,time,channel,conversion\n1,2026-03-01,a,1\n2,2026-03-01,@,0\n":                 {"attribute FILE --model last --json"},
		"path,total_conversions\na > b,3\n@,2\n":                                                {"attribute FILE --model last --json"},
		"user,segment\n1000,@\n1001,old\n":                                                      {"recommend --segments FILE --summary summary.csv --json"},
		"user,segment\n1000,@\n":                                                                {"import segments FILE"},
		"user,segment\n@,old\n":                                                                 {"import segments FILE"},
		"reward,propensity,action,target_action\n1,0.5,@,@\n":                                   {"evaluate FILE --json"},
		"user_id,time,channel,conversion,brand\nu,2026-03-01,a,1,@\n":                           {"import touches FILE", "export journeys --brand B"},
		"text,approved,brand,note,timestamp\nShoes,1,@,@,2026-03-01\n":                          {"import labels FILE", "export labels"},
		"time,campaign,text,click,segment,brand,policy_version\n2026-03-01,c,Shoes,1,@,@,@\n":   {"import decisions FILE", "export decisions"},
		"test_id,headline,impressions,clicks,image_id\n1,Bread,900,5,@\n1,Fresh bread,900,9,\n": {"replay FILE --json"},
	} {
		want, wantErr := resultOf(t, strings.ReplaceAll(file, "@", ""), commands...)
		for _, word := range []string{"NULL", `\N`, "#N/A"} {
			if got, err := resultOf(t, strings.ReplaceAll(file, "@", word), commands...); got != want || fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Errorf("%s with %s: got %s, %v; want %s, %v", commands[0], word, got, err, want, wantErr)
			}
		}
	}
}

func TestEverySpellingOfAPath(t *testing.T) {
	inFolderOfCleanTables(t)
	const file, command = "path;total_conversions\n%s;3\ne-mail;1\n", "attribute FILE --model linear --json"
	want, err := resultOf(t, fmt.Sprintf(file, "e-mail > search"), command)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"e-mail>search", "e-mail -> search", "e-mail=>search", "e-mail → search", `["e-mail","search"]`, `['e-mail', 'search']`} {
		if got, err := resultOf(t, fmt.Sprintf(file, path), command); got != want {
			t.Errorf("%s: got %s, %v; want %s", path, got, err, want)
		}
	}
}

func TestAnOutcomeOnEveryRowIsNotCountedAgainAndAgain(t *testing.T) {
	inFolderOfCleanTables(t)
	file := string(csvForm{}.save(gridOf("user_id,time,channel,conversion", 36, func(i int) []any { return []any{i / 3, hoursIn(i), someChannel(i), i/3%2 == 0} })))
	for flag, want := range map[string]string{
		"": "--column converted=conversion", "--column converted=conversion": `"conversions":6,`, "--column conversion=conversion": `"conversions":18,`,
	} {
		if got, err := resultOf(t, file, "attribute FILE --model last --json "+flag); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%q: got %s, %v; want %s", flag, got, err, want)
		}
	}
}

func TestAnImportLeavesNoColumnOutForItsName(t *testing.T) {
	inFolderOfCleanTables(t)
	for _, c := range []struct{ kind, header, others string }{
		{"touches", "user_id,time,channel", "Conversions,Revenue,Advertiser"},
		{"decisions", "campaign,text,click", "Date,propensty,Impressions,Converted,Revenue"},
		{"articles", "url,text", "is_unsafe,Safe"},
	} {
		for other := range strings.SplitSeq(c.others, ",") {
			if _, err := resultOf(t, c.header+","+other+"\n", "import "+c.kind+" FILE"); !strings.Contains(fmt.Sprint(err), "looks like") {
				t.Errorf("%s with %s: got %v", c.kind, other, err)
			}
		}
	}
}

func TestRowsSortedByTheirLabelTrainNoStreamingModel(t *testing.T) {
	inFolderOfCleanTables(t)
	for name, c := range map[string]struct {
		clicked func(i int) bool
		refused bool
	}{
		"clicks first": {func(i int) bool { return i < 200 }, true},
		"clicks last":  {func(i int) bool { return i >= 1000 }, true},
		"day by day":   {func(i int) bool { return i%500 < 100 }, true},
		"short runs":   {func(i int) bool { return i%30 < 3 }, false},
	} {
		file := string(csvForm{}.save(gridOf("site,click", 2000, func(i int) []any { return []any{someChannel(i), c.clicked(i)} })))
		for _, model := range []string{"logistic", "fm", "c45"} {
			_, err := resultOf(t, file, "ctr train FILE --model "+model)
			if refused := c.refused && model != "c45"; refused != (err != nil) || refused && !strings.Contains(err.Error(), "sorted by click") {
				t.Errorf("%s, %s: got %v", name, model, err)
			}
		}
	}
}

func TestNoFileIsWrittenUnderAnotherFormatsName(t *testing.T) {
	inFolderOfCleanTables(t)
	for _, line := range []string{"screen articles.csv --out a.XLSX", "evaluate log.csv --report a.pdf", "attribute paths.csv --credits a.xls"} {
		if _, err := resultOf(t, "", line); !strings.Contains(fmt.Sprint(err), "adloop writes no") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestNoFlagsFaultIsInGosWords(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(c *cobra.Command) {
		c.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if err := c.LocalFlags().Set(f.Name, "20%"); err != nil {
				if told := suggestFlag(c, err).Error(); strings.Contains(told, "strconv") || strings.Contains(told, "time: ") {
					t.Errorf("%s: %s", c.CommandPath(), told)
				}
			}
		})
		for _, child := range c.Commands() {
			visit(child)
		}
	}
	visit(new(app).root())
}

func TestAnOutcomeWithOnlyADateKeepsThatDaysTouches(t *testing.T) {
	inFolderOfCleanTables(t)
	for header, rows := range map[string]string{
		"user_id,time,channel,conversion":            "#,2026-03-01 09:00,email,0\n#,2026-03-02,,1\n#,2026-03-02 10:00,search,0\n#,2026-03-03 08:00,late,0\n",
		"journey_id,time,channel,converted,end_time": "#,2026-03-01 09:00,email,1,2026-03-02\n#,2026-03-02 10:00,search,1,2026-03-02\n#,2026-03-03 08:00,late,1,2026-03-02\n",
	} {
		file := header + "\n"
		for _, user := range "abcde" {
			file += strings.ReplaceAll(rows, "#", string(user))
		}
		if got, err := resultOf(t, file, "attribute FILE --model last --json"); !strings.Contains(got, `"channel":"search","conversions":5,`) {
			t.Errorf("%s: got %s, %v", header, got, err)
		}
	}
}

func TestASecondSheetOfCampaignsLeavesAPauseAlone(t *testing.T) {
	inFolderOfCleanTables(t)
	const sheet = "id,brand,destination,text%s\nshoes,A,https://example.com,One%s\n"
	if err := os.WriteFile("paused.csv", fmt.Appendf(nil, sheet, ",paused", ",yes"), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := resultOf(t, fmt.Sprintf(sheet, "", ""), "import campaigns paused.csv", "import campaigns FILE")
	if err != nil || !strings.Contains(got, "1 unchanged") {
		t.Errorf("got %s, %v; want the campaign unchanged", got, err)
	}
}
