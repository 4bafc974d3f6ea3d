package console

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

const (
	editsInPage = 25
	skipsKept   = 100 // they travel in the address, so that any server knows them
	excerptSize = 900 // characters
	topPoints   = 5   // people give from 1 to this many, which are stored as 0 to 1
)

type criterion struct{ Name, Label, Question string }

// rubric is in the order of ad.RubricNames.
var rubric = []criterion{
	{ad.RubricNames[0], "Brand fit", "Does it sound like the brand?"},
	{ad.RubricNames[1], "Context fit", "Does it suit the article?"},
	{ad.RubricNames[2], "Originality", "Does it add something?"},
	{ad.RubricNames[3], "Clarity", "Is it plain at a glance?"},
}

var reviewLists = options(string(ad.Pending), "Waiting", string(ad.Approved), "Approved", string(ad.Rejected), "Rejected", string(ad.Blocked), "Blocked")

// A reviewFrame is what all pages of review have.
type reviewFrame struct {
	Status ad.Status
	Filter campaignChoice
	Tabs   []reviewTab
}

// Listed reports whether the status is one that has a list.
func (f reviewFrame) Listed() bool {
	return slices.ContainsFunc(f.Tabs, func(t reviewTab) bool { return t.Status == f.Status })
}

type reviewTab struct {
	Status ad.Status
	Label  string
	Count  int
}

func (a *analysis) reviewFrame(r *request, status ad.Status) (reviewFrame, error) {
	f := reviewFrame{Status: status, Filter: newCampaignChoice(r.form)}
	if err := a.Engine.Sync(r.Context()); err != nil { // another server may have taken the last verdict
		return f, err
	}
	campaigns := a.Engine.Campaigns()
	if f.Filter.ID != "" && findCampaign(campaigns, f.Filter.ID) == nil {
		return f, ad.NoCampaign(f.Filter.ID)
	}
	for _, c := range campaigns {
		f.Filter.Choices = append(f.Filter.Choices, option{c.ID, c.ID})
	}
	for _, list := range reviewLists {
		n, err := a.Store.CountEdits(r.Context(), f.Filter.ID, ad.Status(list.Value))
		if err != nil {
			return f, err
		}
		f.Tabs = append(f.Tabs, reviewTab{ad.Status(list.Value), list.Label, n})
	}
	return f, nil
}

func reviewPage(name string, data any) page {
	return page{
		Template: name, Title: "Review", Section: "review", Assets: []string{"figures.css"}, Data: data,
		Lead: "adloop fits your ads to articles with small edits. Your verdicts decide what readers see, and teach it your taste.",
	}
}

// A reviewCard is one candidate with all that it takes to judge it, or an empty queue.
type reviewCard struct {
	reviewFrame
	Question    *ad.Question
	Text, CTA   wordDiff
	Campaign    *ad.Campaign
	Excerpt     []string
	Verdicts    []reviewVerdict
	InQueue     bool
	Left        int // in the queue, with this one
	Skipped     string
	SkipURL     string
	ReviewsLeft int
}

// Rubric returns what can be scored.
func (*reviewCard) Rubric() []criterion { return rubric }

// Points returns the scores that can be given.
func (*reviewCard) Points() (points []string) {
	for i := range topPoints {
		points = append(points, strconv.Itoa(i+1))
	}
	return points
}

func (a *analysis) showReview(r *request) error {
	status := ad.Status(r.form.choice("status", reviewLists).Value)
	if r.form.failed() {
		return errNoPage
	}
	f, err := a.reviewFrame(r, status)
	if err != nil {
		return err
	} else if status != ad.Pending {
		return a.showEdits(r, f)
	}
	skipped := strings.Fields(r.form.text("skip"))
	queue := slices.DeleteFunc(a.Engine.ReviewQueue(), func(q ad.Question) bool {
		return f.Filter.ID != "" && q.CampaignID != f.Filter.ID || slices.Contains(skipped, q.ID)
	})
	card := &reviewCard{reviewFrame: f, InQueue: true, Left: len(queue), Skipped: strings.Join(skipped, " "), ReviewsLeft: a.Engine.ReviewsLeft()}
	if len(queue) == 0 {
		return r.render(reviewPage("review", card))
	}
	skipped = append(skipped[max(len(skipped)+1-skipsKept, 0):], queue[0].ID)
	card.SkipURL = linkTo("/console/review", "campaign", f.Filter.ID, "skip", strings.Join(skipped, " "))
	return a.showCard(r, card, queue[0].ID)
}

func (a *analysis) showCandidate(r *request) error {
	f, err := a.reviewFrame(r, "")
	if err != nil {
		return err
	}
	return a.showCard(r, &reviewCard{reviewFrame: f, InQueue: r.form.checked("queue"), Skipped: r.form.text("skip")}, r.PathValue("candidate"))
}

func (a *analysis) showCard(r *request, card *reviewCard, id string) error {
	q, verdicts, err := a.Store.Question(r.Context(), id)
	if err != nil {
		return err
	}
	anchor := cmp.Or(q.Anchor, q.Creative)
	q.Reason = strings.TrimPrefix(q.Reason, ad.BlockedDraft)
	card.Question, card.Status = &q, q.Status
	card.Text, card.CTA = diffWords(anchor.Text, q.Text), diffWords(anchor.CTA, q.CTA)
	card.Campaign = cmp.Or(findCampaign(a.Engine.Campaigns(), q.CampaignID), &ad.Campaign{ID: q.CampaignID})
	names, err := a.reviewerNames(r)
	if card.Verdicts = names.describe(verdicts); err == nil && q.Origin != nil {
		var article *ad.Document
		if article, err = a.Store.Document(r.Context(), q.Origin.Article); article != nil {
			card.Excerpt = slices.Collect(strings.Lines(clip(article.Page.Text, excerptSize)))
		}
	}
	if err != nil {
		return err
	}
	p := reviewPage("review", card)
	p.Assets = append(p.Assets, "preview.js")
	return r.render(p)
}

func (a *analysis) review(r *request) error {
	verdict := r.form.text("verdict")
	if verdict != "approve" && verdict != "reject" { // nothing else may be taken for a rejection
		return ad.Errorf(ad.Invalid, "say whether to approve or reject it")
	}
	f := ad.Feedback{CandidateID: r.PathValue("candidate"), Approved: verdict == "approve", Note: r.form.text("note"), Reviewer: r.who.Reviewer, At: a.Now()}
	for i, score := range f.Scores() {
		if points := r.form.whole(ad.RubricNames[i]); points != nil {
			*score = new(float64(*points-1) / (topPoints - 1))
		}
	}
	if err := ad.CheckText("the note", f.Note, 0, 10_000); err != nil {
		r.form.fail("note", err.Error())
		return a.showCandidate(r)
	} else if r.form.failed() || f.Check() != nil {
		return ad.Errorf(ad.Invalid, "a score must be from 1 to %d", topPoints)
	}
	c, err := a.Store.Review(r.Context(), f)
	if err := a.apply(r.Context(), err); err != nil {
		return err
	}
	message := map[bool]string{true: "Approved", false: "Rejected"}[f.Approved] + ": “" + clip(c.Text, 120) + "”"
	if f.Approved && c.Status == ad.Rejected {
		message = "Your approval is noted, but someone had rejected “" + clip(c.Text, 120) + "”, and that is final."
	}
	if r.form.checked("queue") {
		return r.done(linkTo("/console/review", "campaign", r.form.text("campaign"), "skip", r.form.text("skip")), message)
	}
	return r.done(linkTo("/console/review/"+c.ID, "campaign", r.form.text("campaign")), message)
}
