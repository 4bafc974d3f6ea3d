// Package sample makes up the tables that adloop reads, so that each command can be tried without data.
package sample

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/table"
)

// A Kind is one sort of table.
type Kind struct {
	Name  string
	About string
	Try   string // the arguments of a command that reads it, with FILE for its name

	columns string
	rows    func(rng *rand.Rand, add addRow)
}

// addRow takes a row's cells, each a string, int, bool, float64 or time.Time as columnKinds has it.
type addRow func(cells ...any)

// Kinds lists the tables. They share their users, their campaign and its ads, so they can be used together.
var Kinds = []Kind{
	{"campaigns", "Two campaigns and their ads", "import campaigns FILE", "id brand destination anchor_id text cta placements", campaigns},
	{"articles", "Eight articles, two of them unsafe for ads", "screen FILE", "url title text", articles},
	{"labels", "Verdicts on ads", "import labels FILE", "text brand approved", labels},
	{"segments", "The segment of each user", "import segments FILE", "user segment", segments},
	{"summary", "Each user's displays and clicks of each ad", "recommend --segments segments.csv --summary FILE", "user ad displays clicks", summary},
	{"decisions", "Two weeks of a campaign's log", "import decisions FILE",
		"timestamp campaign_id brand_id anchor_id creative_text propensity user_id segment click conversion value", decisions},
	{"touches", "The same users' touches in other channels", "import touches FILE", "user_id time channel", touches},
	{"clicks", "A click log with features", "ctr train FILE", "id time ad section device position age click", clicks},
	{"log", "A policy's choices, and what another would have chosen", "evaluate FILE", "segment action propensity target_action reward", policyLog},
	{"journeys", "Customers' journeys through five channels", "attribute FILE", "journey_id time channel converted value end_time returning", journeys},
	{"events", "Such journeys as an event log", "attribute FILE", "user_id time channel conversion value returning", events},
	{"spend", "What those channels cost", "attribute journeys.csv --spend FILE", "channel spend", spend},
	{"tests", "Past A/B tests of headlines", "replay FILE", "test_id headline impressions clicks", tests},
}

// columnKinds has the columns that are not text.
var columnKinds = map[string]table.Kind{
	"time": table.Timestamp, "timestamp": table.Timestamp, "end_time": table.Timestamp,
	"propensity": table.Real, "value": table.Real, "spend": table.Real,
	"approved": table.Integer, "displays": table.Integer, "impressions": table.Integer, "clicks": table.Integer, "click": table.Integer,
	"conversion": table.Integer, "converted": table.Integer, "reward": table.Integer, "returning": table.Integer,
	"position": table.Integer, "age": table.Integer,
}

// Headings returns the table's columns.
func (k Kind) Headings() (headings []table.Heading) {
	for name := range strings.FieldsSeq(k.columns) {
		headings = append(headings, table.Heading{Name: name, Kind: columnKinds[name]})
	}
	return headings
}

// Fill writes the rows, which depend only on the seed, and returns their number. The writer's Close reports any failure.
func (k Kind) Fill(w *table.Writer, seed uint64) (rows int) {
	k.rows(rand.New(rand.NewPCG(seed, 0)), func(cells ...any) {
		for _, cell := range cells {
			switch cell := cell.(type) {
			case string:
				w.Text(cell)
			case int:
				w.Int(int64(cell))
			case bool:
				w.Int(int64(oneIf(cell)))
			case float64:
				w.Float(cell)
			case time.Time:
				w.Time(cell.Truncate(time.Second))
			}
		}
		_ = w.EndRow()
		rows++
	})
	return rows
}

// Every log covers the same two weeks.
const period = 14 * 24 * time.Hour

var start = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)

// evenly returns the time of row i of n that are spread over the period.
func evenly(i, n int) time.Time { return start.Add(period / time.Duration(n) * time.Duration(i)) }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func happens(rng *rand.Rand, chance float64) bool { return rng.Float64() < chance }

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }
