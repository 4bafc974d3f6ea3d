package ad_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// campaignWith returns the least campaign, with some JSON members laid over it.
func campaignWith(t *testing.T, members string) *ad.Campaign {
	t.Helper()
	c := &ad.Campaign{ID: "shoes", Brand: "Northwind", Destination: "https://example.com/", Anchors: []ad.Anchor{{Text: "Shoes for {topic| every trail }"}}}
	if err := json.Unmarshal([]byte("{"+members+"}"), c); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestCampaignDefaults(t *testing.T) {
	c := campaignWith(t, "")
	for range 2 {
		if err := c.Complete(); err != nil {
			t.Fatal(err)
		}
		want := `{"id":"shoes","brand":"Northwind","destination":"https://example.com/","anchors":[{"id":"a1","text":"Shoes for {topic| every trail }",` +
			`"layout":"card"}],"generate":5,"policy":"thompson:0.45","top_k":5,"safety":{},"holdout":0.1}`
		if got, _ := json.Marshal(c); string(got) != want {
			t.Fatalf("got %s", got)
		}
	}
	if got := c.Anchors[0].Creative().Text; got != "Shoes for every trail" {
		t.Errorf("the anchor is served as %q", got)
	}
}

func TestZerosAndEmptyListsAreNotDefaults(t *testing.T) {
	given := campaignWith(t, `"generate":0,"holdout":0,"weights":{"quality":0},"safety":{"threshold":0,"block":[]}`)
	if err := given.Complete(); err != nil {
		t.Fatal(err)
	}
	stored, _ := json.Marshal(given)
	c := campaignWith(t, string(stored[1:len(stored)-1]))
	screen, _ := c.Safety.Screen()
	if *c.Generate != 0 || *c.Holdout != 0 || screen != (ad.Screen{}) || c.Weights.Over(ad.DefaultWeights) != (ad.Weights{Performance: 1, Novelty: 0.1, Duplicate: 0.5}) {
		t.Errorf("stored as %s", stored)
	}
}

func TestAnchorWithoutAnIDGetsAFreeOne(t *testing.T) {
	c := campaignWith(t, `"anchors":[{"text":"x"},{"id":"a1","text":"y"}]`)
	if err := c.Complete(); err != nil || c.Anchors[0].ID != "a2" {
		t.Errorf("got %+v, %v", c.Anchors, err)
	}
}

func TestCampaignErrorsNameTheField(t *testing.T) {
	for members, field := range map[string]string{
		`"id":"a/b"`: "id", `"id":"-a"`: "id", `"id":"a\n"`: "id", `"id":"` + strings.Repeat("a", 65) + `"`: "id",
		`"brand":" "`: "brand", `"brief":"a\u0000"`: "brief", `"avoid":["x"," "]`: "avoid[1]",
		`"destination":"javascript:alert(1)"`: "destination", `"destination":"//example.com"`: "destination",
		`"destination":"https://example.com/\r\nSet-Cookie: a"`: "destination", `"destination":"https://example.com:99999/"`: "destination",
		`"anchors":[]`: "anchors", `"anchors":[{"text":"{topic|} {topic|}"}]`: "anchors[0].text", `"anchors":[{"text":"For {topic}"}]`: "anchors[0].text",
		`"anchors":[{"text":"` + strings.Repeat("é", 501) + `"}]`: "anchors[0].text",
		`"anchors":[{"id":"a"},{"id":"a","text":"y"}]`:            "anchors[1].id",
		`"anchors":[{"layout":"poster"}]`:                         "anchors[0].layout", `"anchors":[{"image_url":"data:image/png,x"}]`: "anchors[0].image_url",
		`"anchors":[{"prior":-1}]`: "anchors[0].prior", `"generate":-1`: "generate", `"top_k":0`: "top_k", `"holdout":0.51`: "holdout",
		`"max_impressions":-1`: "max_impressions", `"weights":{"novelty":-1}`: "weights.novelty",
		`"safety":{"threshold":2}`: "safety: threshold", `"safety":{"block":["war"]}`: "safety",
		`"start":"2027-02-30"`: "start", `"end":"31/03/2027"`: "end", `"start":"2027-03-02","end":"2027-03-01"`: "end",
		`"time_zone":"Local"`: "time_zone", `"time_zone":"Berlin"`: "time_zone",
	} {
		if err := campaignWith(t, members).Complete(); ad.CodeOf(err) != ad.Invalid || !strings.HasPrefix(err.Error(), field) {
			t.Errorf("%.60s gives %v; want an error about %s", members, err, field)
		}
	}
}

// Santiago and Beirut skip midnight in spring, Havana has it twice in autumn, and Lord Howe shifts by half an hour.
func TestFlightCoversWholeLocalDays(t *testing.T) {
	for _, name := range []string{"UTC", "Europe/Berlin", "America/Santiago", "America/Havana", "Asia/Beirut", "Australia/Lord_Howe", "Pacific/Kiritimati"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, year := range []int{2027, 2040} { // zone files list the changes of the first, and give a rule for the second
			var day string
			var began time.Time
			for at := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() == year || at.YearDay() < 4; at = at.Add(30 * time.Minute) {
				today := at.In(zone).Format(time.DateOnly)
				if today == day {
					continue
				}
				if !began.IsZero() {
					start, over, err := (&ad.Campaign{Start: day, End: day, TimeZone: name}).Flight()
					if err != nil || !start.Equal(began) || !over.Equal(at) {
						t.Fatalf("%s in %s runs from %v to %v, %v; want %v to %v", day, name, start.UTC(), over.UTC(), err, began, at)
					}
				}
				if day != "" {
					began = at
				}
				day = today
			}
		}
	}
}
