package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

// mostLogFeatures is how many of the readers' features become columns, the commonest first.
const mostLogFeatures = 100

// inversePropensity is the one weight that the log has.
const inversePropensity = "inverse_propensity"

// copyLog writes the impressions of the server's log as a table. Its columns are named as in export decisions.
func (d *ctrData) copyLog(ctx context.Context) error {
	since, until, err := parsePeriod(d.flags.since, d.flags.until)
	if err != nil {
		return err
	}
	return d.app.reading(ctx, func(db *store.Store) error {
		window, err := db.RewardWindow(ctx)
		if err != nil {
			return err
		}
		filter := ad.LogFilter{CampaignID: d.flags.campaign, Since: since, Until: until, Brief: true}
		if until.IsZero() {
			filter.Until = time.Now().Add(-window)
		}
		// The first rows mostly show all the features, and then one reading is enough.
		guessed, err := firstFeatures(ctx, db, filter)
		if err != nil {
			return err
		}
		features, rows, err := d.writeLog(ctx, db, filter, guessed)
		if err == nil && !slices.Equal(features, guessed) {
			_, rows, err = d.writeLog(ctx, db, filter, features)
		}
		if err == nil && rows == 0 {
			return ad.Errorf(ad.Invalid, "%s has no impression to learn from; those of the last %s may yet get their clicks, and count only with --until", d.name, window)
		}
		return err
	})
}

// writeLog writes the table anew, with columns for some features. It returns those that should have one.
func (d *ctrData) writeLog(ctx context.Context, db *store.Store, filter ad.LogFilter, features []string) (commonest []string, rows int, err error) {
	columns, err := d.logColumns(features)
	if err != nil {
		return nil, 0, err
	}
	var headings []table.Heading
	for _, c := range columns {
		headings = append(headings, c.Heading)
	}
	file, err := os.Create(d.path)
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	out, err := table.NewWriter(file, "csv", headings)
	if err != nil {
		return nil, 0, err
	}
	progress, finish := d.app.logProgress(ctx, db, "reading the log", filter.CampaignID)
	defer finish()
	uses := featureUses{}
	err = db.Log(ctx, filter, func(row *ad.LogRow) error {
		uses.add(row)
		if progress(); !row.Events[ad.Impression] && !row.Events[ad.Click] {
			return nil
		}
		for _, c := range columns {
			c.write(out, row)
		}
		rows++
		return out.EndRow()
	})
	return uses.commonest(), rows, cmp.Or(err, out.Close())
}

// featureUses counts the decisions that have a feature, by its name.
type featureUses map[string]int

func (uses featureUses) add(row *ad.LogRow) {
	for _, feature := range row.User.Features {
		if name, _, _ := strings.Cut(feature, "="); len(uses) < 100*mostLogFeatures || uses[name] > 0 {
			uses[name]++
		}
	}
}

// commonest returns those that become columns, in order of name.
func (uses featureUses) commonest() []string {
	names := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], strings.Compare(a, b)) })
	return slices.Sorted(slices.Values(firstOf(names, mostLogFeatures)))
}

// firstFeatures returns the commonest features of the log's first decisions.
func firstFeatures(ctx context.Context, db *store.Store, filter ad.LogFilter) ([]string, error) {
	uses, left, enough := featureUses{}, 1000, errors.New("enough rows")
	filter.Bare = true
	err := db.Log(ctx, filter, func(row *ad.LogRow) error {
		uses.add(row)
		if left--; left == 0 {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return uses.commonest(), err
}

// logColumns returns the label, and what was known when the ad was chosen.
func (d *ctrData) logColumns(features []string) ([]logColumn, error) {
	names := []string{"timestamp", "campaign_id", "creative_text", "segment", d.flags.label}
	if !hasName([]string{"viewable", "click", "conversion"}, d.flags.label) {
		return nil, ad.Errorf(ad.Invalid, "with --db, --label must be click, conversion or viewable, not %q", d.flags.label)
	}
	columns := slices.DeleteFunc(slices.Clone(decisionColumns), func(c logColumn) bool { return !hasName(names, c.Name) })
	columns = append(columns, textColumn("topic_id", func(r *ad.LogRow) string {
		if r.Place.Topic == 0 {
			return ""
		}
		return strconv.Itoa(int(r.Place.Topic))
	}))
	d.optional, d.flags.categorical = []string{"topic_id"}, append(d.flags.categorical, "campaign_id", "creative_text", "segment")
	if hasName([]string{inversePropensity}, d.flags.weight) {
		columns = append(columns, numberColumn(inversePropensity, func(r *ad.LogRow) float64 { return 1 / cmp.Or(r.Propensity, 1) }))
	} else if d.flags.weight != "" {
		return nil, ad.Errorf(ad.Invalid, "with --db, --weight must be %s, not %q", inversePropensity, d.flags.weight)
	}
	for _, feature := range features {
		name := feature
		for hasName(append(columnNames(columns), "", "clicked", "is_click", "label"), name) {
			name = "user_" + name
		}
		d.optional = append(d.optional, name)
		columns = append(columns, textColumn(name, func(r *ad.LogRow) string {
			for _, pair := range r.User.Features {
				if key, value, _ := strings.Cut(pair, "="); key == feature {
					return value
				}
			}
			return ""
		}))
	}
	return columns, nil
}
