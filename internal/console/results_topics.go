package console

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/store"
)

const topicHeadlines = 5

// A topicRow is a learned topic with the campaigns that target it by number.
type topicRow struct {
	store.TopicSample
	Campaigns []string
}

// Targeted names the first few campaigns.
func (t topicRow) Targeted() string { return clip(strings.Join(t.Campaigns, ", "), 80) }

func (a *analysis) topicRows(ctx context.Context) (rows []topicRow, err error) {
	samples, err := a.Store.TopicSamples(ctx, topicHeadlines)
	campaigns := a.Engine.Campaigns()
	for _, sample := range samples {
		row := topicRow{TopicSample: sample}
		for _, c := range campaigns {
			if c.Targeting != nil && slices.Contains(c.Targeting.Topics, strconv.Itoa(int(sample.Topic))) {
				row.Campaigns = append(row.Campaigns, c.ID)
			}
		}
		rows = append(rows, row)
	}
	return rows, err
}

func (a *analysis) showTopics(r *request) error {
	v := struct {
		Scope  *scope
		Topics []topicRow
	}{}
	var err error
	if v.Scope, err = a.scope(r); err != nil {
		return err
	}
	if v.Topics, err = a.topicRows(r.Context()); err != nil {
		return err
	}
	return r.render(v.Scope.page("results_topics", v))
}
