package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/table"
)

var testColumns = []table.Column{
	required("test_id"), required("headline"), required("impressions"), required("clicks"), optional("image_id"), optional("part"),
}

// readTests reads the tests to play, and those to learn from.
func (f *replayFlags) readTests(ctx context.Context, path string) (tests []sim.Test, training sim.Training, err error) {
	columns := slices.Clone(testColumns)
	columns[len(columns)-1].Required = f.part != ""
	r, err := f.open(ctx, path, columns...)
	if err != nil {
		return nil, training, err
	}
	defer r.Close() //nolint:errcheck // it was only read
	if tests, err = readTestRows(r, f.part); err != nil {
		return nil, training, err
	} else if len(tests) == 0 && f.part != "" {
		return nil, training, ad.Errorf(ad.Invalid, "%s: no row has the part %q", path, f.part)
	}
	for _, path := range f.train {
		if err := f.readTraining(ctx, path, &training); err != nil {
			return nil, training, err
		}
	}
	return tests, training, nil
}

// readTraining adds a file of tests or of pairs. --column applies to it as far as it has those columns.
func (f *replayFlags) readTraining(ctx context.Context, path string, into *sim.Training) error {
	o, err := f.options(optional("winner"), optional("loser"))
	if err != nil {
		return err
	}
	for _, c := range testColumns {
		o.Columns = append(o.Columns, optional(c.Name))
	}
	for i, c := range o.Columns {
		if theirs, ok := o.Rename[c.Name]; ok {
			o.Columns[i].Aliases = []string{theirs}
		}
	}
	o.Rename = nil
	r, err := openTable(ctx, path, o)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // it was only read
	switch {
	case r.Has("test_id") && r.Has("headline") && r.Has("impressions") && r.Has("clicks"):
		tests, err := readTestRows(r, "")
		into.Tests = append(into.Tests, tests...)
		return err
	case r.Has("winner") && r.Has("loser"):
		id, winner, loser := r.Field("test_id"), r.Field("winner"), r.Field("loser")
		for r.Next() {
			pair := model.ClickPair{Group: cmp.Or(id.ID(), fmt.Sprintf("pair %d", len(into.Pairs))), Winner: winner.String(), Loser: loser.String()}
			check(r, cmp.Or(ad.CheckText("winner", pair.Winner, 1, ad.MaxAnchorText), ad.CheckText("loser", pair.Loser, 1, ad.MaxAnchorText)))
			into.Pairs = append(into.Pairs, pair)
		}
		return r.Err()
	}
	return &table.Error{File: path, Message: "a training file needs the columns test_id, headline, impressions and clicks, or winner and loser"}
}

// readTestRows groups rows into tests, in the order of their first rows. A headline that was never shown has no rate, and is left out.
func readTestRows(r *table.Reader, onlyPart string) (tests []sim.Test, err error) {
	id, image, part := r.Field("test_id"), r.Field("image_id"), r.Field("part")
	headline, impressions, clicks := r.Field("headline"), r.Field("impressions"), r.Field("clicks")
	index := map[[2]string]int{}
	for r.Next() {
		if onlyPart != "" && part.ID() != onlyPart {
			continue
		}
		key, arm := [2]string{id.ID(), givenName(image, table.Field.ID)}, sim.Arm{Headline: headline.String(), Impressions: impressions.Int(), Clicks: clicks.Int()}
		check(r, cmp.Or(ad.CheckText("test_id", key[0], 1, 1000), ad.CheckText("headline", arm.Headline, 1, ad.MaxAnchorText)))
		switch {
		case arm.Clicks < 0 || arm.Impressions < 0:
			return nil, cmp.Or(r.Err(), r.Failf("impressions and clicks cannot be negative"))
		case arm.Clicks > arm.Impressions:
			return nil, cmp.Or(r.Err(), r.Failf("clicks (%d) is more than impressions (%d)", arm.Clicks, arm.Impressions))
		case arm.Impressions == 0:
			continue
		}
		i, ok := index[key]
		if !ok {
			i, index[key], tests = len(tests), len(tests), append(tests, sim.Test{ID: key[0]})
		}
		if tests[i].Arms = append(tests[i].Arms, arm); len(tests[i].Arms) > ad.MaxAnchors {
			return nil, r.Failf("test %.80q has more than %d headlines", key[0], ad.MaxAnchors)
		}
	}
	return tests, r.Err()
}
