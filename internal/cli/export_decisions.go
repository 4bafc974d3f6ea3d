package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
	"github.com/adloop/adloop/internal/text"
)

type logColumn = exportColumn[*ad.LogRow]

func eventColumn(event ad.EventType) logColumn {
	return flagColumn(event.String(), func(r *ad.LogRow) bool { return r.Events[event] })
}

var decisionColumns = []logColumn{
	textColumn("request_id", func(r *ad.LogRow) string { return cmp.Or(r.ForeignID, r.ID.String()) }),
	{table.Heading{Name: "timestamp", Kind: table.Timestamp}, func(w *table.Writer, r *ad.LogRow) { w.Time(r.ID.Time()) }},
	textColumn("campaign_id", func(r *ad.LogRow) string { return r.CampaignID }),
	textColumn("brand_id", func(r *ad.LogRow) string { return r.Brand }),
	textColumn("article_url", func(r *ad.LogRow) string { return r.ArticleURL }),
	textColumn("anchor_id", func(r *ad.LogRow) string { return r.AnchorID }),
	textColumn("candidate_id", func(r *ad.LogRow) string { return r.CandidateID }),
	textColumn("creative_text", func(r *ad.LogRow) string { return r.Text }),
	numberColumn("propensity", func(r *ad.LogRow) float64 { return cmp.Or(r.Propensity, math.NaN()) }),
	textColumn("policy_version", func(r *ad.LogRow) string { return r.Policy }),
	textColumn("segment", func(r *ad.LogRow) string { return r.User.Segment }),
	eventColumn(ad.Impression), eventColumn(ad.Viewable), eventColumn(ad.Click), eventColumn(ad.Conversion),
}

var extraDecisionColumns = []logColumn{
	jsonColumn("article_embedding", func(r *ad.LogRow) []byte { return vectorJSON(r.Embedding.Vector) }),
	jsonColumn("candidates", func(r *ad.LogRow) []byte { return r.Candidates }),
	textColumn("reason", func(r *ad.LogRow) string { return string(r.Reason) }),
	numberColumn("holdout_share", func(r *ad.LogRow) float64 { return r.HoldoutShare }),
	textColumn("placement", func(r *ad.LogRow) string { return r.Placement }),
	textColumn("user_id", func(r *ad.LogRow) string { return r.User.ID }),
	jsonColumn("features", func(r *ad.LogRow) []byte {
		features := map[string]string{}
		for _, feature := range r.User.Features {
			name, value, _ := strings.Cut(feature, "=")
			features[name] = value
		}
		encoded, _ := json.Marshal(features) // text always can be
		return encoded
	}),
	numberColumn("value", func(r *ad.LogRow) float64 { return r.TotalValue() }),
}

type decisionExport struct {
	campaign, since, until, embedder string
	with                             []string
}

func (a *app) exportDecisionsCommand(f *exportFlags) *cobra.Command {
	var x decisionExport
	command := &cobra.Command{
		Use: "decisions", Short: "Write the log, one decision with its events to a row, in order of time", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error { return x.run(command.Context(), a, f) },
	}
	flags := command.Flags()
	flags.StringVar(&x.campaign, "campaign", "", "only the campaign with this `id`")
	flags.StringVar(&x.since, "since", "", "only decisions from this `time`, as 2027-03-01 or 2027-03-01T12:00:00Z")
	flags.StringVar(&x.until, "until", "", "only decisions before this `time`")
	flags.StringSliceVar(&x.with, "with", nil, "more `columns`: "+strings.Join(columnNames(extraDecisionColumns), ", "))
	flags.StringVar(&x.embedder, "embedder", "", "the `name` of the model whose vectors fill article_embedding (default the server's)")
	return command
}

func columnNames(columns []logColumn) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func (x *decisionExport) run(ctx context.Context, a *app, f *exportFlags) error {
	since, until, err := parsePeriod(x.since, x.until)
	if err != nil {
		return err
	}
	columns, extras := slices.Clone(decisionColumns), columnNames(extraDecisionColumns)
	for i, name := range x.with {
		if !slices.Contains(extras, name) {
			return ad.Errorf(ad.Invalid, "--with: %q is not one of %s", name, strings.Join(extras, ", "))
		} else if slices.Index(x.with, name) == i {
			columns = append(columns, extraDecisionColumns[slices.Index(extras, name)])
		}
	}
	filter := ad.LogFilter{CampaignID: x.campaign, Since: since, Until: until, Candidates: slices.Contains(x.with, "candidates")}
	return export(ctx, a, f, columns, func(db *store.Store, visit func(*ad.LogRow) error) error {
		own, err := db.Setting(ctx, embedderSetting)
		if err != nil {
			return err
		}
		x.embedder = cmp.Or(x.embedder, own, text.EmbedderName)
		progress, finish := x.progress(ctx, a, db, f)
		defer finish()
		embed, found := x.embeddings(ctx, db), false
		wanted := slices.Contains(x.with, "article_embedding")
		err = db.Log(ctx, filter, func(row *ad.LogRow) (err error) {
			if progress(); wanted {
				row.Embedding.Vector, err = embed(row.Article)
				found = found || row.Embedding.Vector != nil
			}
			return cmp.Or(err, visit(row))
		})
		if finish(); err == nil && wanted && !found {
			a.warn("No exported article has a vector by %s. The server's are by %s; for imported ones, name their model with --embedder.", x.embedder, cmp.Or(own, text.EmbedderName))
		}
		return err
	})
}

// progress returns a function to call for each row. It shows no bar among the rows, or where their number is unknown.
func (x *decisionExport) progress(ctx context.Context, a *app, db *store.Store, f *exportFlags) (row, finish func()) {
	if isStdout(f.out) && isTerminal(a.stdout) || x.since+x.until != "" {
		return func() {}, func() {}
	}
	return a.logProgress(ctx, db, "exporting", x.campaign)
}

// embeddings returns a function that finds an article's vector, and remembers the recent ones.
func (x *decisionExport) embeddings(ctx context.Context, db *store.Store) func(ad.ArticleID) ([]float32, error) {
	recent := map[ad.ArticleID][]float32{}
	return func(id ad.ArticleID) (vector []float32, err error) {
		vector, known := recent[id]
		if !known && id != 0 {
			if len(recent) >= 10_000 {
				clear(recent)
			}
			vector, err = db.Embedding(ctx, id, x.embedder)
			recent[id] = vector
		}
		return vector, err
	}
}
