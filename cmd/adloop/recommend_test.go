package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/testdata"
)

type recommendedAd struct {
	Displays, Clicks int64
	Alpha, Beta      float64
	PBest            float64 `json:"p_best"`
}

type recommendedSegment struct {
	Segment string
	Users   int
	BestAd  string `json:"best_ad"`
	Ads     []struct {
		Ad string
		recommendedAd
		Mean float64
	}
}

// recommendIn runs recommend on the folder's segments.csv, and on its summary.csv unless the arguments name another.
func recommendIn(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	return run(t, dir, append([]string{"recommend", "--segments", "segments.csv", "--summary", "summary.csv"}, args...)...)
}

func recommended(t *testing.T, dir string, args ...string) []recommendedSegment {
	t.Helper()
	var result struct{ Segments []recommendedSegment }
	if err := json.Unmarshal(recommendIn(t, dir, append(args, "--json")...), &result); err != nil {
		t.Fatal(err)
	}
	return result.Segments
}

func putFile(t *testing.T, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestRecommendAgreesWithQuadrature(t *testing.T) {
	t.Parallel()
	type segments map[string]struct {
		Users  int
		BestAd int `json:"best_ad"`
		Ads    []struct {
			Ad int
			recommendedAd
			Mean float64 `json:"posterior_mean"`
		}
	}
	var expected struct {
		Segments segments
		Twenty   segments `json:"derived_segment_is_user_mod_20"`
		Single   segments `json:"derived_single_users"`
	}
	if text, err := os.ReadFile(testdata.Path(t, "expected/segments_expected.json")); err != nil {
		t.Fatal(err)
	} else if err := json.Unmarshal(text, &expected); err != nil {
		t.Fatal(err)
	}
	summary := testdata.Path(t, "data/bandit/segments/summary.csv")
	regrouped := func(modulus int) string {
		dir, rows := t.TempDir(), new(strings.Builder)
		for user := 1; user <= 1000; user++ {
			fmt.Fprintf(rows, "%d,%d\n", user, user%modulus)
		}
		putFile(t, dir, "segments.csv", rows.String())
		return dir
	}
	for dir, wanted := range map[string]segments{filepath.Dir(summary): expected.Segments, regrouped(20): expected.Twenty, regrouped(1001): expected.Single} {
		checked, gap := 0, 0.0
		for _, got := range recommended(t, dir, "--summary", summary) {
			want, ok := wanted[got.Segment]
			if !ok {
				continue
			}
			if checked++; got.Users != want.Users || got.BestAd != strconv.Itoa(want.BestAd) || len(got.Ads) != len(want.Ads) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
			for i, w := range want.Ads {
				g := got.Ads[i]
				gap, g.PBest = max(gap, math.Abs(g.PBest-w.PBest)), w.PBest
				if g.Ad != strconv.Itoa(w.Ad) || g.recommendedAd != w.recommendedAd || math.Abs(g.Mean-w.Mean) > 1e-15 {
					t.Errorf("segment %s: got %+v, want %+v", got.Segment, g, w)
				}
			}
		}
		if t.Logf("%d segments: P(best) is within %.1e", checked, gap); checked == 0 || checked != len(wanted) || !(gap < 1e-5) {
			t.Errorf("%d of %d segments were found", checked, len(wanted))
		}
	}
}

// The files are longer than several parts, and their ids of every length differ in one character only.
func TestRecommendSumsAndDrawsForManyUsers(t *testing.T) {
	t.Parallel()
	const users = 40_000
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	id := func(user int) string { return strings.Repeat("0", user%20) + strconv.Itoa(user/20+1) }
	var segments, summary strings.Builder
	for user := range users {
		fmt.Fprintf(&segments, "%s,s%d\n", id(user), user%3)
	}
	sums := map[string][2]int64{}
	for range 100_000 {
		user, ad, clicks := rng.IntN(users+100), rng.IntN(4), rng.Int64N(3)
		fmt.Fprintf(&summary, "%s,ad%d,20,%d\n", id(user), ad, clicks)
		if key := fmt.Sprintf("s%d ad%d", user%3, ad); user < users {
			sums[key] = [2]int64{sums[key][0] + 20, sums[key][1] + clicks}
		}
	}
	putFile(t, dir, "segments.csv", segments.String())
	putFile(t, dir, "summary.csv", summary.String())
	chances := map[string]float64{}
	for _, s := range recommended(t, dir) {
		for _, p := range s.Ads {
			key := s.Segment + " " + p.Ad
			if chances[key] = p.PBest; sums[key] != [2]int64{p.Displays, p.Clicks} {
				t.Errorf("%s: got %+v, want %v", key, p, sums[key])
			}
		}
	}

	draw := func(args ...string) [][]string {
		rows, err := csv.NewReader(bytes.NewReader(recommendIn(t, dir, append(args, "--users", "segments.csv")...))).ReadAll()
		if err != nil || len(rows) != users+1 || len(chances) != 12 {
			t.Fatalf("%d rows, %d chances: %v", len(rows), len(chances), err)
		}
		return rows[1:]
	}
	rows, again, reseeded := draw("--threads", "3"), draw("--threads", "1"), draw("--seed", "2")
	drawn := map[string]float64{}
	for user, row := range rows {
		key := row[1] + " " + row[3]
		if propensity, _ := strconv.ParseFloat(row[4], 64); row[0] != id(user) || propensity != chances[key] || row[3] != again[user][3] {
			t.Fatalf("row %d is %v, and on one thread %v", user, row, again[user])
		}
		drawn[key+" "+reseeded[user][3]]++
	}
	// Each pair of ads comes up as often as two independent draws would have it.
	for key, first := range chances {
		for ad := range 4 {
			want := users / 3 * first * chances[fmt.Sprintf("%s ad%d", key[:2], ad)]
			if got := drawn[fmt.Sprintf("%s ad%d", key, ad)]; math.Abs(got-want) > 4*math.Sqrt(want)+2 {
				t.Errorf("%s and then ad%d were drawn %g times, not about %.0f", key, ad, got, want)
			}
		}
	}
	for user := range 3 {
		if err := holds(string(recommendIn(t, dir, "--user", id(user), "--json")), []string{"ad=" + rows[user][3]}); err != nil {
			t.Error(err)
		}
	}
}

// A startedCampaign is a served campaign of the anchors a and b.
type startedCampaign struct {
	*testing.T
	*server
	dir, key string
}

func (c *startedCampaign) call(method, path, body string, into any) {
	c.Helper()
	status, reply, err := call(method, c.url+path, c.key, body)
	if err = cmp.Or(err, json.Unmarshal(reply, into)); err != nil || status/100 != 2 {
		c.Fatalf("%s %s: %d %s: %v", method, path, status, reply, err)
	}
}

func (c *startedCampaign) start() {
	var err error
	if c.server, err = startServer(c.dir, nil, "--addr", "127.0.0.1:0"); err != nil {
		c.Fatal(err)
	}
	c.Cleanup(c.kill)
}

type explainedDecision struct {
	RequestID  string `json:"request_id"`
	Ad         struct{ Text string }
	Candidates []struct{ Probability, Performance float64 }
}

func (c *startedCampaign) decide(user string) (d explainedDecision) {
	c.call("POST", "/v1/decisions", `{"campaign": "shoes", "explain": true, "user": {"id": "`+user+`"}}`, &d)
	if len(d.Candidates) != 2 {
		c.Fatalf("got %+v", d)
	}
	return d
}

// await waits until the user nearly always gets the winner, and the anchors have about these rates.
func (c *startedCampaign) await(user string, winner int, rates ...float64) {
	c.Helper()
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		got := c.decide(user).Candidates
		near := func(anchor int) bool { return math.Abs(got[anchor].Performance/rates[anchor]-1) < 0.1 }
		if got[winner].Probability > 0.9 && near(0) && near(1) {
			return
		} else if time.Now().After(deadline) {
			c.Fatalf("%s should get anchor %d, with the rates %v: %+v", user, winner, rates, got)
		}
	}
}

func TestACampaignStartsFromItsHistory(t *testing.T) {
	t.Parallel()
	c := &startedCampaign{T: t, dir: t.TempDir()}
	c.key, _ = lookUp(string(run(t, c.dir, "keys", "create", "--role", "admin", "--json")), "key")
	c.start()
	c.call("PUT", "/v1/campaigns/shoes", `{"brand": "Northwind", "destination": "https://example.com/", "generate": 0, "holdout": 0, "max_impressions": 5000,
		"anchors": [{"id": "a", "text": "Shoes for every trail"}, {"id": "b", "text": "Grip for wet rock"}]}`, new(any))
	putFile(t, c.dir, "segments.csv", "ann,runners\nbob,walkers\ncy,runners\n")
	putFile(t, c.dir, "summary.csv", "ann,a,1000,200\nann,b,400,48\nbob,a,100000,5000\nbob,Grip for wet rock,100000,20000\n")
	putFile(t, c.dir, "newer.csv", "ann,a,400,80\nann,b,200,24\nbob,a,10000,2000\nbob,b,10000,500\n")
	load := func(summary, changed string) {
		t.Helper()
		if err := holds(string(recommendIn(t, c.dir, "--summary", summary, "--campaign", "shoes", "--json")), []string{"campaign.changed=" + changed}); err != nil {
			t.Fatal(err)
		}
	}

	// The running server follows. History has more displays than the cap allows, and is in no report.
	load("summary.csv", "true")
	c.await("cy", 0, 0.2, 0.12)
	c.await("bob", 1, 0.05, 0.2)
	load("summary.csv", "false")

	// Served clicks add to the history, and overturn it: now only b is clicked.
	var shown [2]float64
	for shown[1] < 100 {
		var events []string
		for range 100 {
			d := c.decide("cy")
			anchor, event := 0, "impression"
			if d.Ad.Text == "Grip for wet rock" {
				anchor, event = 1, "click"
			}
			shown[anchor]++
			events = append(events, fmt.Sprintf(`{"request_id": %q, "type": %q}`, d.RequestID, event))
		}
		c.call("POST", "/v1/events", `{"events": [`+strings.Join(events, ",")+`]}`, new(any))
	}
	c.await("cy", 1, 200/(1000+shown[0]), (48+shown[1])/(400+shown[1]))

	// A newer file takes the older one's place, and what was served stays, also after a restart.
	load("newer.csv", "true")
	for range 2 {
		c.await("bob", 0, 0.2, 0.05)
		c.await("cy", 1, 80/(400+shown[0]), (24+shown[1])/(200+shown[1]))
		c.kill()
		c.start()
	}
	expect(t, c.dir, []string{"report", "--campaign", "shoes"}, fmt.Sprint("impressions=", shown[0]+shown[1]), fmt.Sprint("clicks=", shown[1]),
		fmt.Sprint("candidates.0.impressions=", shown[0]), fmt.Sprint("candidates.1.clicks=", shown[1]))
	decisions, _ := lookUp(string(run(t, c.dir, "report", "--json")), "decisions")
	if rows := bytes.Count(run(t, c.dir, "export", "decisions"), []byte("\n")) - 1; strconv.Itoa(rows) != decisions || rows > 5000 {
		t.Errorf("%d rows were exported of %s decisions", rows, decisions)
	}
}
