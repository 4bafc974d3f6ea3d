package learn_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai"
	"github.com/adloop/adloop/internal/openai/openaitest"
	"github.com/adloop/adloop/internal/store"
)

const anchor = "Shoes for every trail"

func (r *rig) connect(heedful bool) (*openaitest.Server, *openai.Client) {
	server := openaitest.New(r.t)
	server.OnChat(openaitest.Copywriter(heedful))
	r.Language = &lm.Services{Store: r.db, Now: r.Now}
	return server, must(openai.New(openai.Config{URL: server.URL, Model: "m"}))
}

// review adds the scripted reviewer's verdicts on edits for the articles from first to before last.
func (r *rig) review(n, first, last int) {
	r.add(n, func(im *store.Importer, i int) bool {
		article, good := first+i%(last-first), r.rng.IntN(3) == 0
		f := ad.Feedback{Text: openaitest.Edit(anchor, article, good, r.rng), Brand: "Northwind", Approved: good, At: r.now}
		if f.Article, _ = openaitest.Article(article); !good {
			f.Note = openaitest.Note
		}
		return im.Feedback(f)
	})
}

// copyRig has a campaign, 60 articles, labels on half of them, and a quality model of those.
func copyRig(t *testing.T, seed uint64, heedful bool) (*rig, *openaitest.Server) {
	r := newRig(t, seed)
	c := &ad.Campaign{ID: "shoes", Brand: "Northwind", Destination: "https://example.com/", Anchors: []ad.Anchor{{Text: anchor, CTA: "Shop now"}}}
	must(0, errors.Join(decide.Check(c), r.db.PutCampaign(t.Context(), c, r.now)))
	r.add(60, func(im *store.Importer, i int) bool {
		d := &ad.Document{Article: ad.Article{State: ad.Read}}
		d.Page.Title, d.Page.Text = openaitest.Article(i)
		return im.Article(ad.ArticleID(i+1), func(*ad.Document) *ad.Document { return d }, ad.Embedding{})
	})
	if r.review(120, 0, 30); !r.run(ad.QualityLoop).Promoted {
		t.Fatal("the reviewer's taste was not learned")
	}
	server, client := r.connect(heedful)
	r.Language.Writer, r.Seed = client, seed
	return r, server
}

// approval is the share of a version's drafts that the reviewer likes, on articles that the database does not have.
func (r *rig) approval(version int) (share float64) {
	program := must(learn.Program(must(r.db.Model(r.t.Context(), ad.PromptsLoop, version))))
	for i := range 40 {
		b := creative.Brief{Brand: "Northwind", Anchors: []ad.Anchor{{Text: anchor}}}
		b.Article.Title, b.Article.Text = openaitest.Article(100 + i)
		for _, d := range must(creative.ModelWriter{Chat: r.Language.Writer}.Write(r.t.Context(), b, slices.Repeat([]*creative.Program{program}, 5))).Drafts() {
			if openaitest.Likes(d.Text) {
				share += 1.0 / 200
			}
		}
	}
	return share
}

func TestCompilationRaisesHeldOutApproval(t *testing.T) {
	t.Parallel()
	r, server := copyRig(t, 1, true)
	run := r.run(ad.PromptsLoop)
	calls := len(server.Requests())
	if !run.Challenger || run.Promoted || r.live(ad.PromptsLoop) != 0 || calls > learn.DefaultCalls || float64(calls) != run.Metrics["calls"] {
		t.Fatalf("after %d calls: %+v", calls, run)
	}
	before, after := r.approval(0), r.approval(run.Version)
	if t.Logf("approval went from %.2f to %.2f in %d calls", before, after, calls); before > 0.4 || after < 0.85 { // demos or instructions alone give 0.65 at most
		t.Fail()
	}
	if again := r.run(ad.PromptsLoop); again.Version != run.Version || !strings.Contains(again.Reason, "still on trial") {
		t.Errorf("a second run gives %+v", again)
	}
}

func TestTheSearchSeesNoValidationArticle(t *testing.T) {
	t.Parallel()
	r, server := copyRig(t, 2, true)
	r.review(60, 30, 60) // now every article has a label
	r.run(ad.PromptsLoop)
	requests := server.Requests()
	last := 0
	for i, request := range requests {
		if request.Schema == "propose_instructions" {
			last = i
		}
	}
	seen, unseen := fmt.Sprint(requests[:last+1]), map[string]bool{}
	for _, request := range requests[last:] {
		for i := range 60 {
			title, _ := openaitest.Article(i)
			if strings.Contains(request.Messages[len(request.Messages)-1].Content, title) && !strings.Contains(seen, strings.TrimPrefix(title, "A guide to ")) {
				unseen[title] = true
			}
		}
	}
	if len(unseen) != 24 {
		t.Errorf("%d of 24 validation articles are new", len(unseen))
	}
}

func TestAModelThatIgnoresItsPromptGetsNoChallenger(t *testing.T) {
	t.Parallel()
	challengers := 0
	for seed := range uint64(5) {
		r, _ := copyRig(t, seed, false)
		r.Calls = 300
		run := r.run(ad.PromptsLoop)
		if run.Promoted || r.live(ad.PromptsLoop) != 0 || run.Metrics["programs"] < 3 || run.Metrics["calls"] > 300 {
			t.Errorf("got %+v", run)
		} else if run.Challenger {
			challengers++
		}
	}
	if challengers > 1 {
		t.Errorf("%d of 5 runs found a challenger", challengers)
	}
}

func TestACompilationResumesWhereItStopped(t *testing.T) {
	t.Parallel()
	whole, wholeServer := copyRig(t, 3, true)
	r, server := copyRig(t, 3, true)
	whole.Calls, r.Calls = 300, 300
	want := whole.run(ad.PromptsLoop)

	ctx, stop := context.WithCancel(t.Context())
	var calls atomic.Int64
	server.OnChat(func(request openaitest.Request) openaitest.Reply {
		if calls.Add(1) == 80 {
			stop()
		}
		return openaitest.Copywriter(true)(request)
	})
	if _, err := r.Run(ctx, ad.PromptsLoop); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	server.Fail(429, `{"error": {"type": "insufficient_quota"}}`)
	if _, err := r.Run(t.Context(), ad.PromptsLoop); lm.CauseOf(err) != lm.NoQuota {
		t.Fatalf("got %v", err)
	}
	server.Recover()
	r.review(60, 30, 60) // what arrives meanwhile must not send it down another path
	r.run(ad.QualityLoop)
	if !must(r.Due(t.Context(), ad.PromptsLoop)) {
		t.Error("it is not due to go on")
	}
	got := r.run(ad.PromptsLoop)
	const inFlight = 8
	if got.Reason != want.Reason || int(calls.Load()) > len(wholeServer.Requests())+inFlight {
		t.Errorf("%d calls give %q; without a stop, %d give %q", calls.Load(), got.Reason, len(wholeServer.Requests()), want.Reason)
	}
	if must(r.Due(t.Context(), ad.PromptsLoop)) {
		t.Error("it is due again")
	}
}

func TestNonsenseStopsACompilation(t *testing.T) {
	r, server := copyRig(t, 4, true)
	server.OnChat(func(openaitest.Request) openaitest.Reply { return openaitest.Reply{Content: "Once upon a time"} })
	if _, err := r.Run(t.Context(), ad.PromptsLoop); lm.CauseOf(err) != lm.Nonsense || len(server.Requests()) > 50 {
		t.Errorf("got %v after %d calls", err, len(server.Requests()))
	}
}

func TestCompilationIsDueAfter100ApprovalsOrAMonth(t *testing.T) {
	r, _ := copyRig(t, 5, false)
	due := func() bool { return must(r.Due(t.Context(), ad.PromptsLoop)) }
	if due() {
		t.Error("it is due after about 40 approvals")
	}
	if r.now = r.now.AddDate(0, 0, 30); !due() {
		t.Error("it is not due after a month")
	}
	if r.Calls = learn.FewestCalls; r.run(ad.PromptsLoop).Challenger || due() {
		t.Error("it is due straight after a run")
	}
	r.now = r.now.Add(time.Hour)
	if r.review(450, 30, 180); due() {
		t.Error("it is due before the quality loop has learned from the same labels")
	}
	if r.run(ad.QualityLoop); !due() {
		t.Error("it is not due after about 150 more approvals")
	}
	if must(0, r.db.SetLive(t.Context(), ad.PromptsLoop, 0, true)); due() {
		t.Error("it is due while a version is pinned")
	}
}
