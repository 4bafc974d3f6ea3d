package console

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

const (
	poolsInPage   = 5 // campaigns on a page about all
	rowsOfEach    = 5 // and the rows of each
	creativesPage = 100
	segmentsPage  = 25
)

// A pool holds what each of a campaign's creatives has earned.
type pool struct {
	candidates []ad.Candidate
	overall    map[int32]ad.Tally
	bySegment  map[string]map[int32]ad.Tally
}

func (a *analysis) readPool(ctx context.Context, campaignID string) (*pool, error) {
	tallies, candidates, err := a.Store.SegmentTallies(ctx, campaignID)
	p := &pool{candidates, map[int32]ad.Tally{}, map[string]map[int32]ad.Tally{}}
	for _, t := range tallies {
		if p.bySegment[t.Segment] == nil {
			p.bySegment[t.Segment] = map[int32]ad.Tally{}
		}
		sum := p.overall[t.Candidate]
		sum.Add(t.Tally)
		p.overall[t.Candidate], p.bySegment[t.Segment][t.Candidate] = sum, t.Tally
	}
	return p, err
}

// pool returns nil while the sums are pending.
func (a *analysis) pool(r *request, campaignID string, f *freshness) (*pool, error) {
	return recent(r, a.sums, f, "pool "+campaignID, func(ctx context.Context) (*pool, error) { return a.readPool(ctx, campaignID) })
}

// A creativeRow is a candidate's results. Only live ones that have been shown have a chance of being best, and only if there are two.
type creativeRow struct {
	measure
	Candidate *ad.Candidate
	Best      float64
}

// creatives returns the likeliest to be best first, and then those with most impressions.
func (p *pool) creatives(tallies map[int32]ad.Tally) []creativeRow {
	rows := make([]creativeRow, len(p.candidates))
	var rivals []*creativeRow
	var earned []ad.Tally
	for i := range p.candidates {
		c := &p.candidates[i]
		if rows[i] = (creativeRow{measured(tallies[c.Number]), c, math.NaN()}); c.Status == ad.Approved && rows[i].Impressions > 0 {
			rivals, earned = append(rivals, &rows[i]), append(earned, rows[i].Tally)
		}
	}
	if len(rivals) > 1 {
		for i, best := range chancesOfBest(earned) {
			rivals[i].Best = best
		}
	}
	slices.SortStableFunc(rows, func(a, b creativeRow) int {
		return cmp.Or(cmp.Compare(math.Floor(100*b.Best), math.Floor(100*a.Best)), cmp.Compare(b.Impressions, a.Impressions))
	})
	return rows
}

// A segmentRow is a segment's results, with the creative that is likeliest to be best in it.
type segmentRow struct {
	measure
	Segment string // "" for readers of none
	Leader  *creativeRow
}

// segments returns the largest first, without intervals or leaders.
func (p *pool) segments() (rows []segmentRow) {
	for name, tallies := range p.bySegment {
		row := segmentRow{Segment: name}
		for _, number := range slices.Sorted(maps.Keys(tallies)) {
			row.Add(tallies[number])
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b segmentRow) int {
		return cmp.Or(cmp.Compare(b.Impressions, a.Impressions), strings.Compare(a.Segment, b.Segment))
	})
	return rows
}

// poolResults is one campaign's table of creatives or of segments.
type poolResults struct {
	Campaign  *ad.Campaign
	Creatives []creativeRow
	Segments  []segmentRow
	Total     int // rows, with those left out
}

func (p *poolResults) setSegments(from *pool, rows []segmentRow) error {
	for _, row := range rows {
		if row.measure = measured(row.Tally); len(from.candidates) > 0 {
			if leader := from.creatives(from.bySegment[row.Segment])[0]; !math.IsNaN(leader.Best) {
				row.Leader = &leader
			}
		}
		p.Segments = append(p.Segments, row)
	}
	return drawWhiskers(p.Segments)
}

func (a *analysis) topCreatives(r *request, c *ad.Campaign, f *freshness) (*poolResults, error) {
	p, err := a.pool(r, c.ID, f)
	if p == nil || err != nil {
		return nil, err
	}
	rows := p.creatives(p.overall)
	results := &poolResults{Campaign: c, Creatives: rows[:min(len(rows), rowsOfEach)], Total: len(rows)}
	return results, drawWhiskers(results.Creatives)
}

func (a *analysis) topSegments(r *request, c *ad.Campaign, f *freshness) (*poolResults, error) {
	p, err := a.pool(r, c.ID, f)
	if p == nil || err != nil {
		return nil, err
	}
	rows := p.segments()
	results := &poolResults{Campaign: c, Total: len(rows)}
	return results, results.setSegments(p, rows[:min(len(rows), rowsOfEach)])
}

// A poolPage has the whole table of one campaign, or the top of that of several.
type poolPage struct {
	Scope      *scope
	Pools      []*poolResults
	OneSegment bool // the creatives' figures are of this segment alone
	Segment    string
	Pager      pager
	Freshness  freshness
}

func (a *analysis) showPools(r *request, name string, top func(*request, *ad.Campaign, *freshness) (*poolResults, error), whole func(*poolPage, *pool, *poolResults) error) error {
	v := &poolPage{Freshness: newFreshness()}
	var err error
	if v.Scope, err = a.scope(r); err != nil {
		return err
	}
	if c := v.Scope.Campaign; c != nil {
		p, err := a.pool(r, c.ID, &v.Freshness)
		if p != nil && err == nil {
			v.Pools = []*poolResults{{Campaign: c}}
			err = whole(v, p, v.Pools[0])
		}
		if err != nil {
			return err
		}
		return r.render(v.Scope.page(name, v))
	}
	var listed []campaignResult
	listed, v.Pager = paginate(r, v.Scope.ranking(), poolsInPage)
	for _, c := range listed {
		if results, err := top(r, c.Campaign, &v.Freshness); err != nil {
			return err
		} else if results != nil {
			v.Pools = append(v.Pools, results)
		}
	}
	return r.render(v.Scope.page(name, v))
}

func (a *analysis) showCreatives(r *request) error {
	return a.showPools(r, "results_creatives", a.topCreatives, func(v *poolPage, p *pool, results *poolResults) error {
		tallies := p.overall
		if v.OneSegment, v.Segment = r.form.Has("segment"), r.form.Get("segment"); v.OneSegment {
			tallies = p.bySegment[v.Segment]
		}
		results.Creatives, v.Pager = paginate(r, p.creatives(tallies), creativesPage)
		return drawWhiskers(results.Creatives)
	})
}

func (a *analysis) showSegments(r *request) error {
	return a.showPools(r, "results_segments", a.topSegments, func(v *poolPage, p *pool, results *poolResults) error {
		var rows []segmentRow
		rows, v.Pager = paginate(r, p.segments(), segmentsPage)
		return results.setSegments(p, rows)
	})
}
