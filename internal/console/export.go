package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const exportsAtOnce = 4

func (a *analysis) export(r *request) error {
	name := strings.TrimSuffix(r.PathValue("table"), ".csv")
	write := map[string]func(*download, *scope) error{
		"days": a.exportDays, "campaigns": a.exportCampaigns, "creatives": a.exportCreatives, "segments": a.exportSegments,
		"placements": a.exportPlacements, "delivery": a.exportDelivery, "reasons": a.exportReasons, "blocked": a.exportBlocked,
		"topics": a.exportTopics, "attribution": a.exportAttribution, "runs": a.exportRuns, "decisions": a.exportDecisions,
	}[name]
	if write == nil {
		return errNoPage
	}
	s, err := a.scope(r)
	if err != nil {
		return err
	}
	select {
	case a.exporting <- struct{}{}:
		defer func() { <-a.exporting }()
	default:
		return ad.Errorf(ad.TooMany, "%d exports are under way; try again when one has finished", exportsAtOnce)
	}
	d := &download{r: r, name: cmp.Or(s.ID, "adloop") + "-" + name + ".csv"}
	if err = write(d, s); err == nil {
		err = d.close()
	}
	if err != nil && d.begun { // a file that is cut short must not pass for a whole one
		if r.Context().Err() == nil {
			a.Log.Warn("an export broke off", "table", name, "error", err)
		}
		panic(http.ErrAbortHandler)
	}
	return err
}

const measureColumns = " impressions viewable clicks click_rate click_rate_low click_rate_high conversions conversion_value "

func (m measure) cells(before ...any) []any {
	return append(before, m.Impressions, m.Viewable, m.Clicks, m.ClickRate, m.Low, m.High, m.Conversions, m.Value)
}

func (a *analysis) exportRange(d *download, s *scope) (dateRange, error) {
	days := s.dateRange(d.r.form, a.Now())
	if d.r.form.failed() {
		return days, ad.Errorf(ad.Invalid, "%s", d.r.form.Errors[""])
	}
	return days, nil
}

func (a *analysis) exportDays(d *download, s *scope) error {
	days, err := a.exportRange(d, s)
	if err != nil {
		return err
	}
	periods, err := a.Store.Series(d.r.Context(), s.ID, days.Since, days.Until)
	if d.header("date time_zone start" + measureColumns); err == nil {
		for _, step := range days.steps(periods) {
			d.row(measured(step.Tally).cells(step.Start.Format(time.DateOnly), days.Zone, step.Start)...)
		}
	}
	return err
}

// exportDecisions writes the whole log unless the request has a range.
func (a *analysis) exportDecisions(d *download, s *scope) error {
	filter := ad.LogFilter{CampaignID: s.ID}
	if len(d.r.form.only("days", "from", "to")) > 0 {
		days, err := a.exportRange(d, s)
		if err != nil {
			return err
		}
		filter.Since, filter.Until = days.Since, days.Until
	}
	return a.Results.ExportDecisions(d.r.Context(), d, filter)
}

func (a *analysis) exportCampaigns(d *download, s *scope) error {
	d.header("campaign_id brand" + measureColumns + "holdout_verdict lift lift_low lift_high goal")
	for _, c := range s.ranking() {
		h, err := a.judgeHoldout(d.r.Context(), c.Campaign)
		if err != nil {
			return err
		}
		d.row(append(measured(c.Tally).cells(c.ID, c.Brand), h.Verdict, toFloat(h.Lift), toFloat(h.Low), toFloat(h.High), goalOf(c.Campaign))...)
	}
	return nil
}

func (a *analysis) eachPool(d *download, s *scope, visit func(campaignID string, p *pool)) error {
	for _, c := range s.campaigns {
		p, err := a.readPool(d.r.Context(), c.ID)
		if err = cmp.Or(err, d.err); err != nil {
			return err
		}
		visit(c.ID, p)
	}
	return nil
}

const creativeColumns = " candidate_id anchor_id text cta status" + measureColumns + "p_best"

func (c creativeRow) cells(before ...any) []any {
	return append(c.measure.cells(append(before, c.Candidate.ID, c.Candidate.AnchorID, c.Candidate.Text, c.Candidate.CTA, c.Candidate.Status)...), c.Best)
}

func (a *analysis) exportCreatives(d *download, s *scope) error {
	d.header("campaign_id" + creativeColumns)
	return a.eachPool(d, s, func(id string, p *pool) {
		for _, c := range p.creatives(p.overall) {
			d.row(c.cells(id)...)
		}
	})
}

func (a *analysis) exportSegments(d *download, s *scope) error {
	d.header("campaign_id segment" + creativeColumns)
	return a.eachPool(d, s, func(id string, p *pool) {
		for _, segment := range slices.Sorted(maps.Keys(p.bySegment)) {
			for _, c := range p.creatives(p.bySegment[segment]) {
				if c.Tally != (ad.Tally{}) {
					d.row(c.cells(id, segment)...)
				}
			}
		}
	})
}

func (a *analysis) exportPlacements(d *download, s *scope) error {
	d.header("placement" + measureColumns)
	rows, err := a.placementResults(d.r.Context(), s.ID)
	for _, p := range rows {
		d.row(p.cells(p.Placement)...)
	}
	return err
}

func (a *analysis) exportDelivery(d *download, s *scope) error {
	d.header("campaign_id state handed_out planned_so_far max_impressions today max_daily_impressions start end time_zone")
	ifSet := func(set bool, n int64) float64 { return map[bool]float64{true: float64(n), false: math.NaN()}[set] }
	for _, c := range s.ranking() {
		row := a.delivery(d.r, c)
		state := cmp.Or(string(row.Delivery.Reason), map[bool]string{true: "serving", false: "imported"}[len(c.Anchors) > 0])
		d.row(c.ID, state, row.Served, ifSet(row.Paced, row.Delivery.Planned), ifSet(c.MaxImpressions > 0, c.MaxImpressions),
			ifSet(c.Limits().Counted(), row.Delivery.Today), ifSet(c.MaxDailyImpressions > 0, c.MaxDailyImpressions), c.Start, c.End, c.Zone())
	}
	return nil
}

func (*analysis) exportReasons(d *download, s *scope) error {
	d.header("kind reason count")
	unserved, ignored := reasonRows(new(s.report()))
	for i, row := range slices.Concat(unserved, ignored) {
		d.row(map[bool]string{true: "no_ad", false: "ignored"}[i < len(unserved)], row.Reason, row.Count)
	}
	return nil
}

func (a *analysis) exportBlocked(d *download, s *scope) error {
	d.header("url title category requests blocked_now verdict")
	all, err := a.readBlocked(d.r.Context(), s.ID)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(all.blocks, 100) {
		rows, err := a.blockedRows(d.r.Context(), s, some)
		if err = cmp.Or(err, d.err); err != nil {
			return err
		}
		for _, row := range rows {
			verdict := ""
			if row.Label != nil {
				verdict = map[bool]string{true: "unsafe", false: "safe"}[row.Label.Unsafe]
			}
			d.row(row.URL, row.Page.Title, row.Category, row.Requests, row.Blocked, verdict)
		}
	}
	return nil
}

func (a *analysis) exportTopics(d *download, _ *scope) error {
	d.header("topic articles sample_title sample_url")
	rows, err := a.topicRows(d.r.Context())
	for _, t := range rows {
		for _, h := range t.Latest {
			d.row(int64(t.Topic), int64(t.Articles), h.Title, h.URL)
		}
	}
	return err
}

func (a *analysis) exportAttribution(d *download, _ *scope) error {
	var answer Attribution
	v, err := a.tasks(d.r, attributionKind, &answer)
	if err != nil || !v.Done() {
		return cmp.Or(err, ad.Errorf(ad.NotFound, "there is no finished attribution to export"))
	}
	d.header("channel conversions value share share_low share_high last_touch_share")
	for _, c := range answer.Channels {
		if !answer.HasIntervals() {
			c.Low, c.High = math.NaN(), math.NaN()
		}
		d.row(c.Channel, c.Conversions, c.Value, c.Share.Share, c.Low, c.High, answer.LastTouch[c.Channel])
	}
	return nil
}

func (a *analysis) exportRuns(d *download, _ *scope) error {
	d.header("loop at version promoted reason metrics")
	for _, loop := range ad.Loops {
		runs, err := a.Store.Runs(d.r.Context(), loop, math.MaxInt32)
		for _, run := range runs {
			metrics, encodingErr := json.Marshal(run.Metrics)
			err = errors.Join(err, encodingErr)
			d.row(loop, run.At, int64(run.Version), run.Promoted, run.Reason, string(metrics))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
