package store

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/internal/ad"
)

// figures are the numbers of one row of sums, in the order of their columns.
type figures [6]float64

var tallyColumns = []string{"impressions", "viewable", "clicks", "conversions", "value"}

func tallied(t *ad.Tally) figures {
	return figures{float64(t.Impressions), float64(t.Viewable), float64(t.Clicks), float64(t.Conversions), t.Value}
}

// requests is where a total has them, after its tally.
const requests = 5

// A sumTable describes a table whose rows are sums of the log, by a key of type K.
type sumTable[K comparable] struct {
	name          string
	keys, figures []string
	fields        func(*K) []any // where the key's columns are scanned to
	zeroed        string         // another column, which a new row has as 0
	keepsEmpty    bool           // a row of zeros has a meaning
}

var (
	totalSums = sumTable[totalKey]{name: "totals", keys: []string{"campaign_id", "reason"}, figures: append(slices.Clip(tallyColumns), "requests"),
		fields: func(k *totalKey) []any { return []any{&k.campaign, (*string)(&k.reason)} }}
	countSums = sumTable[cellKey]{name: "counts", keys: []string{"campaign_id", "candidate", "segment", "topic", "article_id"}, figures: tallyColumns, zeroed: "shown_at",
		fields: func(k *cellKey) []any {
			return []any{&k.campaign, &k.candidate, &k.Segment, &k.Topic, (*int64)(&k.Article)}
		}}
	holdoutCellSums = sumTable[ad.HoldoutCell]{name: "holdout_cells", keys: []string{"campaign_id", "share", "held_out", "user_group"}, figures: []string{"impressions", "clicks", "converted"},
		fields: func(k *ad.HoldoutCell) []any { return []any{&k.CampaignID, &k.Share, &k.HeldOut, &k.Group} }}
	periodSums = sumTable[periodKey]{name: "periods", keys: []string{"campaign_id", "start"}, figures: tallyColumns,
		fields: func(k *periodKey) []any { return []any{&k.campaign, &k.start} }}
	placementSums = sumTable[placementKey]{name: "placement_totals", keys: []string{"campaign_id", "placement"}, figures: tallyColumns,
		fields: func(k *placementKey) []any { return []any{&k.campaign, &k.placement} }}
	capSums = sumTable[string]{name: "caps", keys: []string{"campaign_id"}, figures: []string{"total", "day", "today"}, keepsEmpty: true,
		fields: func(k *string) []any { return []any{k} }}
)

func (c *checker) compareSums(q *session) {
	c.compareTotals(q)
	c.compareCounts(q)
	c.compareCaps(q)
	compareRows(c, holdoutCellSums, holdoutCellSums.stored(q, `TRUE`), c.sums.holdout, func(t *ad.Tally) figures {
		return figures{float64(t.Impressions), float64(t.Clicks), float64(t.Conversions)}
	})
	compareRows(c, periodSums, periodSums.stored(q, `TRUE`), c.sums.breakdowns.periods, tallied)
	compareRows(c, placementSums, placementSums.stored(q, `TRUE`), c.sums.breakdowns.placements, tallied)
}

// compareRows uses up the rebuilt rows. One that is absent on either side stands for zeros.
func compareRows[K comparable, V any](c *checker, t sumTable[K], stored iter.Seq2[K, figures], rebuilt map[K]*V, of func(*V) figures) {
	for k, got := range stored {
		t.compare(c, k, got, take(rebuilt, k, of))
	}
	for k, sum := range rebuilt {
		t.compare(c, k, figures{}, of(sum))
	}
}

// take removes a row, and returns its figures.
func take[K comparable, V any](rows map[K]*V, k K, of func(*V) figures) (f figures) {
	if sum := rows[k]; sum != nil {
		f = of(sum)
		delete(rows, k)
	}
	return f
}

// compareTotals takes the journal as a part of the totals. Requests that got no ad are in no log, but those for unsafe articles are counted twice.
func (c *checker) compareTotals(q *session) {
	ofTotal := func(t *ad.Total) figures {
		f := tallied(&t.Tally)
		f[requests] = float64(t.Requests)
		return f
	}
	stored := map[totalKey]figures{}
	for _, t := range q.totals("") {
		if stored[totalKey{t.CampaignID, t.Reason}] = ofTotal(&t); !t.Reason.IsDecision() && t.Reason != ad.UnsafeArticle {
			c.sums.total(t.CampaignID, t.Reason).Requests = t.Requests
		}
	}
	var campaign string
	var blocked int64
	for range q.query(`SELECT campaign_id, sum(requests) FROM blocks GROUP BY campaign_id`).each(&campaign, &blocked) {
		c.sums.total(campaign, ad.UnsafeArticle).Requests = blocked
	}
	compareRows(c, totalSums, maps.All(stored), c.sums.totals, ofTotal)
}

// compareCounts allows for folding: an article's cell may hold less than the log gives it, if its topic's cell has the rest.
func (c *checker) compareCounts(q *session) {
	ofCell := func(c *cellSum) figures { return tallied(&c.Tally) }
	topics := map[cellKey]*figures{}
	addToTopic := func(k cellKey, more figures) {
		k.Article = 0
		floats.Add(entry(topics, k)[:], more[:])
	}
	for k, got := range countSums.stored(q, `article_id <> 0`) {
		var own figures
		rest := take(c.sums.cells, k, ofCell)
		for i := range rest {
			own[i] = min(max(got[i], 0), rest[i])
			rest[i] -= own[i]
		}
		countSums.compare(c, k, got, own)
		addToTopic(k, rest)
	}
	for k, sum := range c.sums.cells {
		addToTopic(k, ofCell(sum))
	}
	compareRows(c, countSums, countSums.stored(q, `article_id = 0`), topics, func(f *figures) figures { return *f })
}

// compareCaps looks only at the counters that are kept up: see the table's comment.
func (c *checker) compareCaps(q *session) {
	var now deliveries
	now.follow(q)
	stored := map[string]figures{}
	for id, d := range now.counts {
		stored[id] = figures{float64(d.Total), float64(d.Day), float64(d.Today)}
	}
	for id, capped := range c.caps {
		d, day, today := capped.delivered, stored[id][1], stored[id][2]
		if capped.limits.Daily > 0 && day <= float64(d.Day) {
			day, today = float64(d.Day), float64(d.Today)
		} else if capped.limits.Daily > 0 {
			today = 0
		}
		capSums.compare(c, id, stored[id], figures{float64(d.Total), day, today})
	}
}

// stored yields the rows that meet a condition. No other statement may run meanwhile.
func (t sumTable[K]) stored(q *session, where string) iter.Seq2[K, figures] {
	var k K
	var f figures
	dest, columns := t.fields(&k), strings.Join(t.keys, ", ")
	for i, name := range t.figures {
		dest, columns = append(dest, &f[i]), columns+", CAST("+name+" AS DOUBLE PRECISION)"
	}
	return func(yield func(K, figures) bool) {
		for range q.query(`SELECT ` + columns + ` FROM ` + t.name + ` WHERE ` + where).each(dest...) {
			if !yield(k, f) {
				return
			}
		}
	}
}

// compare notes each figure of a row that differs, and how to repair the row.
func (t sumTable[K]) compare(c *checker, k K, stored, rebuilt figures) {
	var shortfall figures
	for i, name := range t.figures {
		slack := 0.0
		if name == "value" { // sums of fractions depend on their order
			slack = 1e-6 + 1e-11*math.Abs(rebuilt[i])
		}
		if !(math.Abs(stored[i]-rebuilt[i]) <= slack) {
			shortfall[i] = rebuilt[i] - stored[i]
			c.Differences = append(c.Differences, Difference{t.name, t.spell(k), name, stored[i], rebuilt[i]})
		}
	}
	if shortfall != (figures{}) {
		c.repairs = append(c.repairs, t.adding(k, shortfall))
	}
}

func (t sumTable[K]) adding(k K, more figures) func(*session) {
	return func(q *session) { t.add(q, k, more) }
}

func (t sumTable[K]) cells(k K) []any {
	cells := t.fields(&k)
	for i, field := range cells {
		switch value := reflect.ValueOf(field).Elem(); {
		case value.CanInt():
			cells[i] = value.Int()
		case value.CanUint():
			cells[i] = int64(value.Uint())
		default:
			cells[i] = value.Interface()
		}
	}
	return cells
}

func (t sumTable[K]) spell(k K) string {
	parts := make([]string, len(t.keys))
	for i, cell := range t.cells(k) {
		if text, isText := cell.(string); isText {
			cell = fmt.Sprintf("%q", text)
		}
		parts[i] = fmt.Sprint(t.keys[i], "=", cell)
	}
	return strings.Join(parts, " ")
}

func (t sumTable[K]) add(q *session, k K, more figures) {
	if t.name == "caps" {
		q.foldJournal()
	}
	args, columns := t.cells(k), slices.Concat(t.keys, t.figures)
	var values, additions, emptied []string
	for i, name := range t.keys {
		emptied = append(emptied, fmt.Sprint(name, " = $", i+1))
	}
	for i, name := range t.figures {
		additions = append(additions, fmt.Sprintf("%s = %s.%[1]s + excluded.%[1]s", name, t.name))
		if name == "value" {
			args, emptied = append(args, more[i]), append(emptied, "abs(value) < 1e-6")
		} else {
			args, emptied = append(args, int64(more[i])), append(emptied, name+" = 0")
		}
	}
	for i := range args {
		values = append(values, fmt.Sprint("$", i+1))
	}
	if t.zeroed != "" {
		columns, values = append(columns, t.zeroed), append(values, "0")
	}
	q.exec(fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s) ON CONFLICT (%s) DO UPDATE SET %s`,
		t.name, strings.Join(columns, ", "), strings.Join(values, ", "), strings.Join(t.keys, ", "), strings.Join(additions, ", ")), args...)
	if !t.keepsEmpty {
		q.exec(`DELETE FROM `+t.name+` WHERE `+strings.Join(emptied, " AND "), args[:len(t.keys)]...)
	}
}
