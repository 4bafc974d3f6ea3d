package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/store"
)

// storedJourneyFlags pick the server's own journeys.
type storedJourneyFlags struct {
	brand, since, until, channels string
	given                         func(flag string) bool // nil unless they came from a command line
}

var storedJourneyFlagNames = []string{"db", "brand", "since", "until", "channels"}

func (f *storedJourneyFlags) register(flags *pflag.FlagSet) {
	f.given = flags.Changed
	flags.StringVar(&f.brand, "brand", "", "only the campaigns and imported touches of the brand with this `name`, and imported ones of none; --brand= mixes all")
	flags.StringVar(&f.since, "since", "", "only touches from this `time`, as 2027-03-01 or 2027-03-01T12:00:00Z")
	flags.StringVar(&f.until, "until", "", "only touches and conversions before this `time`")
	flags.StringVar(&f.channels, "channels", "event", "what a channel of the server's own is: a campaign's views or its clicks (event), a campaign, or an ad")
}

// ownChannels name the channel of a decision that was shown.
var ownChannels = map[string]func(*ad.LogRow) string{
	"campaign": func(row *ad.LogRow) string { return row.CampaignID },
	"ad":       func(row *ad.LogRow) string { return row.CampaignID + "/" + row.CandidateID },
	"event": func(row *ad.LogRow) string {
		if row.Events[ad.Click] {
			return row.CampaignID + "/click"
		}
		return row.CampaignID + "/view"
	},
}

func (f *storedJourneyFlags) read(ctx context.Context, a *app, db *store.Store) (source journeySource, err error) {
	filter := learn.JourneyFilter{Brand: strings.TrimSpace(f.brand), Channel: ownChannels[strings.ToLower(f.channels)]}
	if filter.Since, filter.Until, err = parsePeriod(f.since, f.until); err != nil {
		return source, err
	} else if filter.Channel == nil {
		return source, ad.Errorf(ad.Invalid, "--channels must be event, campaign or ad, not %q", f.channels)
	}
	var finish func()
	filter.Progress, finish = a.logProgress(ctx, db, "reading", "")
	defer finish()
	customers, brands, err := learn.ReadCustomers(ctx, db, filter)
	if err != nil {
		return source, err
	} else if filter.Brand != "" && len(brands) == 0 {
		return source, ad.Errorf(ad.NotFound, "no campaign or imported row of the brand %.80q has a touch", filter.Brand)
	}
	source = journeySource{name: store.Name(a.db), builder: &customers.Builder, customerID: customers.ID}
	names := slices.SortedFunc(maps.Keys(brands), func(a, b string) int {
		return cmp.Or(strings.Compare(strings.ToLower(a), strings.ToLower(b)), strings.Compare(a, b))
	})
	if names = slices.CompactFunc(names, strings.EqualFold); len(names) > 1 {
		list := strings.Join(names, ", ")
		if f.given != nil && !f.given("brand") {
			return source, ad.Errorf(ad.Invalid, "name one of the brands %.200s with --brand, so that its ads get no credit for another's conversions; --brand= mixes them", list)
		}
		source.notes = []string{fmt.Sprintf("The journeys mix the brands %.200s, so one's ads get credit for another's conversions.", list)}
	}
	return source, nil
}

// withStoredJourneys adds the flags that read the server's own journeys, and sets attributeFlags.stored if one is given.
func (a *app) withStoredJourneys(command *cobra.Command, f *attributeFlags) *cobra.Command {
	var stored storedJourneyFlags
	stored.register(command.Flags())
	command.Long += "\n\nWith --db in place of FILE, it joins the server's impressions, clicks and conversions with imported touches."
	command.PreRunE = func(_ *cobra.Command, args []string) error {
		i := slices.IndexFunc(storedJourneyFlagNames, f.given)
		switch {
		case i < 0:
			return nil
		case len(args) > 0 || f.simulate != "":
			if !slices.ContainsFunc(storedJourneyFlagNames[1:], f.given) && a.dbFromEnvironment() {
				return nil
			}
			return ad.Errorf(ad.Invalid, "--%s is for the server's own journeys, and goes with neither a FILE nor --simulate", storedJourneyFlagNames[i])
		case len(f.controls) > 0 || f.columns != nil:
			return ad.Errorf(ad.Invalid, "--controls and --column need a FILE; adloop export journeys writes one to add columns to")
		}
		f.stored = func(ctx context.Context, _ []string) (source journeySource, err error) {
			err = a.reading(ctx, func(db *store.Store) error {
				source, err = stored.read(ctx, a, db)
				return err
			})
			return source, err
		}
		return nil
	}
	return withDB(command)
}
