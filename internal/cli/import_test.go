package cli

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

func TestRowsKeepTheNamesThatReleasesGaveThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ -~]*`))
		row, at := ad.LogRow{CandidateID: text.Draw(t, "candidate"), Text: text.Draw(t, "text")}, time.UnixMilli(rapid.Int64Range(-1e14, 1e14).Draw(t, "at"))
		row.CampaignID, row.ArticleURL = text.Draw(t, "campaign"), text.Draw(t, "url")
		row.User = ad.User{ID: text.Draw(t, "user"), Segment: text.Draw(t, "segment"), Features: rapid.SliceOf(text).Draw(t, "features")}
		row.Events[ad.Click] = rapid.Bool().Draw(t, "click")
		user := struct {
			ID, Segment string
			Features    []string
		}{row.User.ID, row.User.Segment, row.User.Features}
		want := fmt.Sprintf("%d%q%q%q%q%q%v", at.UnixMilli(), row.CampaignID, row.CandidateID, row.Text, row.ArticleURL, user, row.Events)
		if got := string(appendContent(nil, &row, at)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestReadAheadPassesOnFaultsAndStops(t *testing.T) {
	fault, running := errors.New("bad row"), false
	rows := readAhead(func(yield func(store.ImportRow, error) bool) {
		running = true
		defer func() { running = false }()
		for range 5000 {
			if !yield(nil, nil) {
				return
			}
		}
		yield(nil, fault)
	})
	var last error
	for _, last = range rows { //nolint:revive // only the last matters
	}
	for range rows {
		break
	}
	if !errors.Is(last, fault) || running {
		t.Errorf("the last error is %v, and the reader still runs: %v", last, running)
	}
}
