package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai"
	"github.com/adloop/adloop/internal/openai/openaitest"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/text"
)

// A modelRig has a campaign that a scripted model writes for.
type modelRig struct {
	*rig
	server *openaitest.Server
}

func newModelRig(t *testing.T) *modelRig {
	r := &modelRig{newRig(t), openaitest.New(t)}
	r.server.OnChat(openaitest.Copywriter(true))
	r.connect(func(*lm.Services) {})
	r.put("shoes", nil, "Shoes for every trail")
	return r
}

func (r *modelRig) client(model string) *openai.Client {
	return must(openai.New(openai.Config{URL: r.server.URL, Model: model}))
}

func (r *modelRig) connect(change func(*lm.Services)) {
	r.language = &lm.Services{Writer: r.client("writer"), Budget: new(lm.DefaultBudget), Store: r.db, Now: func() time.Time { return r.now }}
	change(r.language)
	r.restart()
}

// supply asks with a key for an ad on the nth article, and does the jobs.
func (r *modelRig) supply(campaign string, n int) (url string) {
	request := Request{Campaign: campaign, URL: fmt.Sprint("https://news.example/", n), Trusted: true}
	request.Page.Title, request.Page.Text = openaitest.Article(n)
	must(r.Decide(r.t.Context(), &request))
	r.work()
	return request.URL
}

func (r *modelRig) calls(schema string) int {
	return len(slices.DeleteFunc(r.server.Requests(), func(request openaitest.Request) bool { return request.Schema != schema }))
}

func (r *modelRig) report() Report { return NewReport("", must(r.db.Results(r.t.Context(), ""))) }

func TestAModelWritesOnceAnArticleHasHadAFewViews(t *testing.T) {
	r := newModelRig(t)
	var page ad.Page
	page.Title, page.Text = openaitest.Article(0)
	url := r.publish("shoes", "a", page)
	r.ask("shoes", url)
	if r.work(); len(r.server.Requests()) != 0 {
		t.Fatal("the model was called after two views")
	}
	r.ask("shoes", url)
	if r.work(); r.calls("strategist") != 1 || r.calls("rewrite") != 5 || len(r.candidates(ad.Pending)) == 0 {
		t.Fatalf("three views gave %d calls and %d drafts", len(r.server.Requests()), len(r.candidates(ad.Pending)))
	}
	if r.supply("shoes", 1); r.calls("strategist") != 2 {
		t.Error("a caller with a key had to wait for views")
	}
	want := []ad.Cost{{CampaignID: "shoes", Purpose: ad.ForWriting, Usage: ad.Usage{Calls: 12, InputTokens: 3600, OutputTokens: 240}}}
	if report := r.report(); !slices.Equal(report.Costs, want) || report.Tokens != 3840 {
		t.Errorf("the costs are %+v", report.Costs)
	}
}

func TestAnArticleWhoseDraftsAreAllBlockedIsNotPaidForAgainThatDay(t *testing.T) {
	r := newModelRig(t)
	r.server.OnChat(func(openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Content: fmt.Sprintf(`{"angle": "a", "text": "Shoes for every trail, $%d", "cta": ""}`, len(r.server.Requests()))}
	})
	for range 10 {
		r.supply("shoes", 0)
		r.now = r.now.Add(2 * time.Hour)
	}
	if programs := r.report().Programs; r.calls("strategist") != 1 || programs[0].Blocked != 5 || len(r.candidates(ad.Pending)) != 0 {
		t.Fatalf("it was written for %d times: %+v", r.calls("strategist"), programs)
	}
	r.put("shoes", func(c *ad.Campaign) { c.Brief = "Plain-spoken" }, "Shoes for every trail")
	if r.supply("shoes", 0); r.calls("strategist") != 2 {
		t.Error("a new brief brought no new drafts")
	}
}

func TestWritingWaitsForTheNextDaysBudget(t *testing.T) {
	r := newModelRig(t)
	r.connect(func(s *lm.Services) { s.Budget.Chat = 320 })
	r.supply("shoes", 0)
	if len(r.server.Requests()) != 1 || r.Status().Problems["writing"] != string(lm.OverBudget) {
		t.Fatalf("%d calls, and the problems %v", len(r.server.Requests()), r.Status().Problems)
	}
	r.connect(func(s *lm.Services) { s.Budget.Chat = 320 })
	if r.work(); len(r.server.Requests()) != 1 {
		t.Fatal("a restart renewed the budget")
	}
	r.now, r.language.Budget.Chat = r.now.Add(12*time.Hour), 5000
	if r.work(); len(r.candidates(ad.Pending)) == 0 {
		t.Error("the job did not resume")
	}
}

func TestJobsBackOffAndResume(t *testing.T) {
	for _, c := range []struct {
		cause         lm.Cause
		status        int
		body          string
		mostIn1Minute int
	}{
		{lm.Down, 503, "", 18}, {lm.Busy, 429, `{"error": {"code": "rate_limit_exceeded"}}`, 18},
		{lm.NoQuota, 429, `{"error": {"type": "insufficient_quota"}}`, 2}, {lm.BadKey, 401, "", 2},
		{lm.BadSetup, 404, "", 6}, {lm.Nonsense, 200, "<html>", 18},
	} {
		r := newModelRig(t)
		r.server.Fail(c.status, c.body)
		r.supply("shoes", 0)
		url := r.supply("shoes", 1)
		for range 60 {
			r.now = r.now.Add(time.Second)
			r.work()
		}
		if n := len(r.server.Requests()); n > c.mostIn1Minute || r.Status().Problems["writing"] != string(c.cause) || r.ask("shoes", url).Reason != ad.Ranked {
			t.Errorf("%s: %d calls in a minute, and the problems %v", c.cause, n, r.Status().Problems)
		}
		r.server.Recover()
		r.now = r.now.Add(time.Minute)
		if r.work(); r.calls("rewrite") != 10 || r.Status().Problems["writing"] != "" {
			t.Errorf("%s: %d rewrites once it works again, and the problems %v", c.cause, r.calls("rewrite"), r.Status().Problems)
		}
	}
}

func TestAnArticleThatTheModelRefusesHoldsUpNoOther(t *testing.T) {
	r := newModelRig(t)
	r.server.OnChat(func(request openaitest.Request) openaitest.Reply {
		if strings.Contains(request.Messages[1].Content, "garden") {
			return openaitest.Reply{Content: "I cannot help with that."}
		}
		return openaitest.Copywriter(true)(request)
	})
	r.supply("shoes", 0)
	r.supply("shoes", 1)
	for range 20 {
		r.now = r.now.Add(10 * time.Minute)
		r.work()
	}
	if left := must(r.db.CountJobs(t.Context())); r.calls("rewrite") != 5 || left != 0 || r.Status().Problems["writing"] != "" {
		t.Errorf("%d rewrites, and %d jobs are left", r.calls("rewrite"), left)
	}
	r.server.OnChat(openaitest.Copywriter(true))
	if r.supply("shoes", 0); r.calls("rewrite") != 10 {
		t.Error("the article is not written for once the model answers")
	}
}

func TestARetryDoesNotAskTheStrategistAgain(t *testing.T) {
	r := newModelRig(t)
	r.server.OnChat(func(request openaitest.Request) openaitest.Reply {
		if request.Schema == "rewrite" && len(r.server.Requests()) <= 11 {
			return openaitest.Reply{Content: "{}"}
		}
		return openaitest.Copywriter(true)(request)
	})
	r.supply("shoes", 0)
	for range 5 {
		r.now = r.now.Add(time.Minute)
		r.work()
	}
	if r.calls("strategist") != 1 || r.calls("rewrite") != 15 || len(r.candidates(ad.Pending)) == 0 {
		t.Errorf("%d strategists and %d rewrites", r.calls("strategist"), r.calls("rewrite"))
	}
}

func TestArticlesThatThePoolFitsSeldomCostACall(t *testing.T) {
	r := newModelRig(t)
	r.put("shoes", func(c *ad.Campaign) { c.Generate = new(1) }, "Shoes for every trail")
	for n := range 6 {
		r.supply("shoes", 30*n)
	}
	if r.calls("strategist") > 2 {
		t.Errorf("six articles on one subject were written for %d times", r.calls("strategist"))
	}
}

func TestAChallengerWritesAFifthAndIsPromotedOnlyOnApprovals(t *testing.T) {
	for instructions, promoted := range map[string]bool{"Keep the tone calm.": true, "Be brief.": false} {
		r := newModelRig(t)
		program := creative.BuiltinProgram()
		if program.Rewrite.Instructions = instructions; promoted {
			program = program.WithDemos([]creative.Example{{Anchor: creative.Copy{Text: "Hats"}, Text: "Hats on sunny days"}})
		}
		run := must(r.learner.Import(t.Context(), ad.PromptsLoop, must(program.MarshalBinary())))
		must(r.learner.StartTrial(t.Context(), ad.Model{Loop: ad.PromptsLoop, Version: run.Version}))
		for n := 0; n < 60 && r.Status().ModelVersions[ad.PromptsLoop] == 0; n++ {
			id := fmt.Sprint("c", n)
			r.put(id, nil, "Shoes for every trail")
			r.supply(id, n)
			for _, c := range r.candidates(ad.Pending) {
				must(r.db.Review(t.Context(), ad.Feedback{CandidateID: c.ID, Approved: openaitest.Likes(c.Text), At: r.now}))
			}
			r.now = r.now.Add(23 * time.Hour)
			r.ok(r.learn(t.Context(), ad.PromptsLoop))
		}
		programs := r.report().Programs
		t.Logf("%q: %+v", instructions, programs)
		if programs[0].Drafts != 4*programs[1].Drafts || programs[1].Live != promoted || programs[1].Challenger == promoted || promoted && *programs[1].ApprovalRate < 0.8 {
			t.Fail()
		}
		if r.calls("strategist") != programs[1].Drafts {
			t.Errorf("%d articles took %d calls of a strategist that both programs share", programs[1].Drafts, r.calls("strategist"))
		}
		r.now = r.now.Add(5 * 24 * time.Hour)
		if r.ok(r.learn(t.Context(), ad.PromptsLoop)); r.programs.Load().challenger != nil {
			t.Error("the trial never ends")
		}
		r.ok(r.db.SetLive(t.Context(), ad.PromptsLoop, 0, false))
		must(r.learner.StartTrial(t.Context(), ad.Model{Loop: ad.PromptsLoop, Version: run.Version}))
		if must(r.learner.Due(t.Context(), ad.PromptsLoop)) {
			t.Error("a second trial is decided by the verdicts of the first")
		}
	}
}

func (r *modelRig) embedders() (names []string) {
	for _, d := range must(r.db.LatestDocuments(r.t.Context(), 1000)) {
		names = append(names, d.Embedder)
	}
	for _, c := range must(r.db.CampaignRecord(r.t.Context(), "shoes")).Candidates {
		if c.Origin != nil {
			names = append(names, c.Origin.Embedder)
		}
		if c.Embedded != nil && r.language.Embedder != nil {
			names = append(names, c.Embedded.Embedder)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestChangingTheEmbedderReembedsWhileServingGoesOn(t *testing.T) {
	r := newModelRig(t)
	url := r.supply("shoes", 0)
	r.approveAll()
	r.put("plain", func(c *ad.Campaign) { c.Generate = new(0) }, "Hats")
	for n := range 150 {
		r.supply("plain", n+1)
	}
	offered, topic := len(r.ask("shoes", url).Candidates), r.ask("shoes", url).Place.Topic
	for _, model := range []string{"first", "second", ""} {
		want := text.EmbedderName
		r.connect(func(s *lm.Services) {
			if s.Writer = nil; model != "" {
				s.Embedder, want = r.client(model), model+"/256"
			}
		})
		if model != "" {
			r.server.Fail(503, "")
			r.work()
			if status := r.Status(); status.Unembedded != 151 || status.Problems["embedding"] != string(lm.Down) || len(r.ask("shoes", url).Candidates) != offered {
				t.Errorf("while %s is down: %+v", model, status)
			}
			r.server.Recover()
		}
		before := len(r.server.Requests())
		r.now = r.now.Add(time.Minute)
		r.work()
		answer := r.ask("shoes", url)
		if got := r.embedders(); !slices.Equal(got, []string{want}) || len(answer.Candidates) != offered || answer.Place.Topic != topic || len(r.server.Requests())-before > 10 {
			t.Errorf("after %d calls to %q, the vectors are by %v, and %d of %d candidates are offered", len(r.server.Requests())-before, model, got, len(answer.Candidates), offered)
		}
	}
}

func TestAnEditFitsTheArticlesThatTheEndpointFindsAlike(t *testing.T) {
	r := newModelRig(t)
	r.server.OnEmbed(func(input string) []float32 {
		if v := make([]float32, 256); strings.Contains(input, "garden walks") || strings.Contains(input, "Sourdough") {
			v[0] = 1
			return v
		}
		return append(text.Embed("", input)[1:], 0.01)
	})
	r.connect(func(s *lm.Services) { s.Embedder = r.client("embedder") })
	r.supply("shoes", 0)
	r.approveAll()
	alike, unlike := r.publish("shoes", "bread", breadPage), r.publish("shoes", "run", marathonPage)
	if len(r.ask("shoes", alike).Candidates) == 1 || len(r.ask("shoes", unlike).Candidates) != 1 {
		t.Error("edits do not follow the endpoint's vectors")
	}
}

func TestAJudgesPassNeedsItsAnswer(t *testing.T) {
	r := newModelRig(t)
	r.connect(func(s *lm.Services) { s.Judge = r.client("judge") })
	knows := map[string]bool{}
	var labels []store.ImportRow
	for i := range 1600 {
		f := ad.Feedback{Text: fmt.Sprint("Ad ", i), Approved: r.rng.IntN(2) == 0, At: r.now}
		knows[lm.Case{Text: f.Text}.Messages()[1].Content] = f.Approved
		labels = append(labels, func(im *store.Importer) bool { return im.Feedback(f) })
	}
	judgeDown := false
	r.server.OnChat(func(request openaitest.Request) openaitest.Reply {
		if input := request.Messages[1].Content; !request.LogProbs {
			return openaitest.Copywriter(true)(request)
		} else if judgeDown {
			return openaitest.Reply{Content: "yes"}
		} else if knows[input] || openaitest.Likes(input) {
			return openaitest.Reply{TopLogProbs: map[string]float64{"yes": -0.01, "no": -5}}
		}
		return openaitest.Reply{TopLogProbs: map[string]float64{"no": -0.01, "yes": -5}}
	})
	r.load(labels...)
	r.ok(r.learn(t.Context(), ad.QualityLoop))
	for n := range 3 {
		r.put(fmt.Sprint("c", n), nil, "Shoes for every trail")
		r.supply(fmt.Sprint("c", n), n)
	}
	passed := r.candidates(ad.Approved)
	if len(passed) == 0 || slices.ContainsFunc(passed, func(c ad.Candidate) bool { return !openaitest.Likes(c.Text) }) {
		t.Fatalf("passed: %+v", passed)
	}
	judgeDown = true
	for n := range 3 {
		r.put(fmt.Sprint("d", n), nil, "Boots for every trail")
		r.supply(fmt.Sprint("d", n), n)
	}
	if r.restart(); len(r.candidates(ad.Approved)) != len(passed) {
		t.Errorf("%d edits pass while the judge is down, and %d did before", len(r.candidates(ad.Approved)), len(passed))
	}
}

func TestTheQueueAsksFirstAboutWhatWillBeSeenMost(t *testing.T) {
	r := newModelRig(t)
	r.put("boots", nil, "Boots for every trail")
	urls := map[string]string{"shoes": r.supply("shoes", 0), "boots": r.supply("boots", 1)}
	for views, busy := range []string{"shoes", "boots"} {
		for range 50 + 200*views {
			r.ask(busy, urls[busy])
		}
		if queue := r.ReviewQueue(); len(queue) != len(r.candidates(ad.Pending)) || queue[0].CampaignID != busy || !strings.HasSuffix(queue[0].Anchor.Text, "every trail") {
			t.Errorf("with %s the busier, the queue is %+v", busy, queue)
		}
	}
}
