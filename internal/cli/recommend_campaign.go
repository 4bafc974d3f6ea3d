package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

const (
	maxHistorySegments = 10_000 // a server goes over them all whenever its probabilities move
	usersPerImportRow  = 256
)

// A loadedHistory is what --campaign did.
type loadedHistory struct {
	ID       string `json:"id"`
	Displays int64  `json:"displays"`
	Users    int    `json:"users"`
	Changed  bool   `json:"changed"`
}

func (h *loadedHistory) String() string {
	if !h.Changed {
		return fmt.Sprintf("Campaign %q already starts from these counts and segments; nothing changed.", h.ID)
	}
	return fmt.Sprintf("Campaign %q now starts from these %s, and knows the segments of %s.", h.ID, count(h.Displays, "display"), count(h.Users, "user"))
}

// campaignToStart returns nil for an empty id.
func (a *app) campaignToStart(ctx context.Context, id string) (campaign *ad.Campaign, err error) {
	if id != "" {
		err = a.reading(ctx, func(db *store.Store) error {
			campaign, err = db.Campaign(ctx, id)
			return err
		})
	}
	return campaign, err
}

// checkFor refuses what the campaign, if there is one, could not load.
func (u *audience) checkFor(campaign *ad.Campaign, f *recommendFlags) error {
	if campaign == nil {
		return nil
	} else if len(u.segments.ids) > maxHistorySegments {
		return ad.Errorf(ad.TooLarge, "%s has %d segments, and a campaign can start from at most %d", f.segments, len(u.segments.ids), maxHistorySegments)
	}
	for i, name := range u.ads.ids {
		if _, err := campaign.MatchAnchor(name); err != nil {
			return &table.Error{File: f.summary, Line: u.firstLines[i], Message: err.Error()}
		}
	}
	return nil
}

func (u *audience) history() ad.History {
	h, segments := ad.History{Ads: u.ads.ids}, slices.Concat([]string{""}, u.segments.ids)
	for shown, counts := range u.counts {
		for s, c := range counts {
			if c.Displays > 0 {
				h.Counts = append(h.Counts, ad.HistoryCount{Ad: shown, Segment: segments[s], Impressions: c.Displays, Clicks: c.Clicks})
			}
		}
	}
	return h
}

// loadHistory writes the counts last and at once, so that they are whole even when a server makes the users go in turns.
func (a *app) loadHistory(ctx context.Context, campaign *ad.Campaign, u *audience) (*loadedHistory, error) {
	slices.SortFunc(u.listed, func(a, b ad.User) int { return strings.Compare(a.ID, b.ID) }) // as the database keeps them
	history := u.history()
	loaded := &loadedHistory{ID: campaign.ID, Displays: u.displays, Users: len(u.listed)}
	return loaded, a.changing(ctx, store.Options{}, func(db *store.Store) error {
		results, err := db.Results(ctx, campaign.ID)
		if err != nil {
			return err
		}
		progress, finish := a.progress("loading")
		changed, err := db.Import(ctx, func(yield func(store.ImportRow, error) bool) {
			done := 0
			for users := range slices.Chunk(u.listed, usersPerImportRow) {
				if !yield(func(im *store.Importer) bool { return im.Segments(users) }, nil) {
					return
				}
				done += len(users)
				progress(float64(done) / float64(len(u.listed)))
			}
			yield(func(im *store.Importer) bool { return im.History(campaign.ID, history) }, nil)
		}, false, time.Now())
		finish()
		var logged int64
		for _, total := range results.Totals {
			logged += total.Impressions
		}
		if loaded.Changed = changed > 0; loaded.Changed && err != nil {
			a.warn("Only a part was stored. Run the same command again to add the rest.")
		} else if loaded.Changed && logged > 0 {
			a.warn("The campaign's log has %s, which it learns from too. The summary must not include them.", count(logged, "impression"))
		}
		return err
	})
}
