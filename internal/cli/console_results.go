package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/pflag"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/console"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
	"github.com/adloop/adloop/internal/web"
)

// consoleResults lends the console the work of export decisions and of attribute.
func (a *app) consoleResults(config *web.Config, _ *serveFlags) console.ResultsConfig {
	db, quiet := config.Store, &app{stdout: io.Discard, stderr: io.Discard, seed: a.seed, threads: a.threads}
	return console.ResultsConfig{
		ExportDecisions: func(ctx context.Context, w io.Writer, f ad.LogFilter) error { return streamDecisions(ctx, db, w, f) },
		Attribute: func(ctx context.Context, q console.AttributionQuery, progress func()) (console.Attribution, error) {
			return quiet.attributeForConsole(ctx, db, q, progress)
		},
	}
}

func streamDecisions(ctx context.Context, db *store.Store, w io.Writer, f ad.LogFilter) error {
	headings := make([]table.Heading, len(decisionColumns))
	for i, c := range decisionColumns {
		headings[i] = c.Heading
	}
	out, err := table.NewWriter(w, "csv", headings)
	if err == nil {
		err = db.Log(ctx, f, func(row *ad.LogRow) error {
			for _, c := range decisionColumns {
				c.write(out, row)
			}
			return out.EndRow()
		})
	}
	if err != nil {
		return err
	}
	return out.Close()
}

const (
	consoleLookBack = days(30)
	consoleTouches  = 3_000_000 // journeys are held in the memory of a server that has ads to serve
)

var errTooManyTouches = ad.Errorf(ad.TooLarge, "there are over %d million impressions to follow; choose one brand or a shorter period, or use adloop attribute, which has no limit", consoleTouches/1_000_000)

func (a *app) attributeForConsole(ctx context.Context, db *store.Store, q console.AttributionQuery, progress func()) (answer console.Attribution, err error) {
	f := &attributeFlags{model: q.Model, window: consoleLookBack, models: a.attributionModels(pflag.NewFlagSet("", pflag.ContinueOnError)), given: func(string) bool { return false }}
	run := &attributeRun{app: a, flags: f}
	if run.models, err = f.chosen(); err != nil {
		return answer, err
	}
	if err := run.read(ctx, func(ctx context.Context, _ []string) (journeySource, error) {
		return readForConsole(ctx, db, q, progress)
	}); err != nil {
		return answer, err
	}
	if learnable, _ := run.js.Learnable(); run.js.Totals().Conversions == 0 {
		return answer, ad.Errorf(ad.NotFound, "there was no conversion in this period, so there is no credit to give")
	} else if run.models[0].learned && !learnable.HasBothOutcomes() {
		return answer, ad.Errorf(ad.Invalid, "learning needs both readers who converted and readers who did not; choose another way to give credit")
	}
	if err := run.attribute(ctx); err != nil {
		return answer, err
	}
	last, err := attribution.Attribute(ctx, attribution.Rule{Kind: attribution.Last}, run.js, a.seed)
	if err != nil {
		return answer, err
	}
	answer = console.Attribution{Result: *run.results[0].Result, Journeys: run.js.Totals().Weight, Notes: run.notes, LastTouch: map[string]float64{}}
	for _, c := range last.Channels {
		answer.LastTouch[c.Channel] = c.Share.Share
	}
	return answer, nil
}

func readForConsole(ctx context.Context, db *store.Store, q console.AttributionQuery, progress func()) (journeySource, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	touches := 0
	customers, brands, err := learn.ReadCustomers(ctx, db, learn.JourneyFilter{Brand: q.Brand, Since: q.Since, Progress: progress, Channel: func(row *ad.LogRow) string {
		if touches++; touches > consoleTouches {
			stop(errTooManyTouches)
		}
		return ownChannels[q.Channels](row)
	}})
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return journeySource{}, err
	}
	source := journeySource{name: "In this period", builder: &customers.Builder}
	if q.Brand == "" && len(brands) > 1 {
		source.notes = []string{"These journeys mix several brands, so one's ads get credit for another's conversions."}
	}
	return source, nil
}
