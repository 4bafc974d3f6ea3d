package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

// A reviewVerdict is what one person said.
type reviewVerdict struct {
	ad.Feedback
	Who    string
	Points []string
}

// reviewerNames maps the reviewer of a verdict to a person's or a key's name.
type reviewerNames map[string]string

func (a *analysis) reviewerNames(r *request) (reviewerNames, error) {
	people, peopleErr := a.Store.People(r.Context())
	keys, keysErr := a.Store.Keys(r.Context())
	names := reviewerNames{r.who.Reviewer: r.who.Name}
	for _, p := range people {
		names[p.Member().Reviewer] = p.Name
	}
	for _, k := range keys {
		names[k.Member().Reviewer] = k.Actor()
	}
	return names, cmp.Or(peopleErr, keysErr)
}

func (names reviewerNames) describe(verdicts []ad.Feedback) (described []reviewVerdict) {
	for _, f := range verdicts {
		v := reviewVerdict{Feedback: f, Who: cmp.Or(names[f.Reviewer], f.Reviewer, "an imported file")}
		if names[f.Reviewer] == "" && strings.HasPrefix(f.Reviewer, "person:") {
			v.Who = "a former member"
		}
		for i, score := range f.Scores() {
			if *score != nil {
				v.Points = append(v.Points, rubric[i].Label+" "+count(1+**score*(topPoints-1)))
			}
		}
		described = append(described, v)
	}
	return described
}

type editRow struct {
	ad.Candidate
	Diff     wordDiff
	Verdicts []reviewVerdict
}

func (a *analysis) showEdits(r *request, f reviewFrame) error {
	v := struct {
		reviewFrame
		Rows  []editRow
		Pager pager
	}{reviewFrame: f}
	v.Pager = pageOf(r, f.Tabs[slices.IndexFunc(f.Tabs, func(t reviewTab) bool { return t.Status == f.Status })].Count, editsInPage)
	edits, editsErr := a.Store.JudgedEdits(r.Context(), store.CandidateFilter{CampaignID: f.Filter.ID, Status: f.Status, Offset: v.Pager.First - 1, Limit: editsInPage})
	names, namesErr := a.reviewerNames(r)
	if err := cmp.Or(editsErr, namesErr); err != nil {
		return err
	}
	for _, e := range edits {
		e.Reason = strings.TrimPrefix(e.Reason, ad.BlockedDraft)
		v.Rows = append(v.Rows, editRow{e.Candidate, diffWords(e.Anchor.Text, e.Text), names.describe(e.Verdicts)})
	}
	return r.render(reviewPage("review_list", v))
}
