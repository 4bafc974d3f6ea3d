package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
)

const (
	runsRead   = 1000
	runsInPage = 20
)

type loopWords struct{ Title, Icon, Learns, From, Schedule string }

var loopsInWords = map[ad.Loop]loopWords{
	ad.SafetyLoop:  {"Article safety", "blocked", "Which articles to keep ads away from.", "verdicts on articles", "When there are new verdicts"},
	ad.QualityLoop: {"Creative quality", "review", "Which drafts your reviewers will approve.", "reviews", "Weekly, or after 50 reviews"},
	ad.ClicksLoop:  {"Click prediction", "results", "Which wording gets clicks, so that new creatives start well.", "impressions and clicks", "Daily"},
	ad.WeightsLoop: {"Ranking weights", "attribution", "How much clicks, quality and novelty count when an ad is chosen.", "clicks", "Monthly"},
	ad.PromptsLoop: {"Writing prompts", "campaigns", "How to instruct the language model that writes drafts.", "approved drafts", "Monthly, or after 100 approvals"},
}

// metricLabels lists the usual metrics in the order in which they are shown. Others go by their own names.
var metricLabels = options("rows", "Examples", "clicks", "Clicks", "test_rows", "Tested on",
	"log_loss", "Error (log loss)", "live_log_loss", "Error of the live version", "auc", "Ranking (AUC)", "live_auc", "Ranking of the live version",
	"z", "Gain, in standard errors", "score", "Score", "live_score", "Score of the live version",
	"ips_log_loss", "Error, weighted by propensity", "unweighted_log_loss", "Error, unweighted",
	"approval_rate", "Approval rate", "live_approval_rate", "Approval rate of the live version")

// A runRow is a run as people read it.
type runRow struct{ ad.Run }

// Outcome returns a badge's tone and its text.
func (r runRow) Outcome() option {
	switch {
	case r.Promoted:
		return option{"good", "Promoted"}
	case r.Challenger:
		return option{"info", "On trial"}
	case r.Version == 0:
		return option{"", "Nothing trained"}
	}
	return option{"warn", "Not promoted"}
}

// Figures returns each metric's value and label.
func (r runRow) Figures() (figures []option) {
	labels := slices.Clone(metricLabels)
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		if !slices.ContainsFunc(labels, func(o option) bool { return o.Value == name }) {
			labels = append(labels, option{name, strings.TrimSuffix(sentence(strings.ReplaceAll(name, "_", " ")), ".")})
		}
	}
	for _, o := range labels {
		if value, ok := r.Metrics[o.Value]; ok && value == float64(int64(value)) {
			figures = append(figures, option{count(value), o.Label})
		} else if ok {
			figures = append(figures, option{strconv.FormatFloat(value, 'g', 4, 64), o.Label})
		}
	}
	return figures
}

// A versionRow is a stored version, with the run that made it if that is among the latest.
type versionRow struct {
	ad.Model
	Run *runRow
}

type loopView struct {
	loopWords
	Loop     ad.Loop
	Live     ad.Model
	Running  bool
	Runs     []runRow
	Versions []versionRow // newest first
}

func (a *analysis) loopView(ctx context.Context, loop ad.Loop, models []ad.Model, limit int) (loopView, error) {
	v := loopView{loopWords: loopsInWords[loop], Loop: loop}
	runs, err := a.Store.Runs(ctx, loop, limit)
	if err != nil {
		return v, err
	}
	made := map[int]*runRow{}
	for _, run := range runs {
		v.Runs, made[run.Version] = append(v.Runs, runRow{run}), &runRow{run}
	}
	delete(made, 0)
	for _, m := range slices.Backward(models) {
		if m.Loop != loop {
			continue
		}
		if v.Versions = append(v.Versions, versionRow{m, made[m.Version]}); m.Live {
			v.Live = m
		}
	}
	v.Running, err = a.Store.Held(ctx, learn.LeaseName(loop))
	return v, err
}

func (a *analysis) showLearning(r *request) error {
	models, err := a.Store.Models(r.Context())
	loops := make([]loopView, len(ad.Loops))
	for i := 0; i < len(loops) && err == nil; i++ {
		loops[i], err = a.loopView(r.Context(), ad.Loops[i], models, 1)
	}
	if err != nil {
		return err
	}
	return r.render(page{
		Template: "learning", Title: "Learning", Section: "learning", Assets: []string{"figures.css"}, Data: loops,
		Lead: "Five loops improve adloop as it runs. A new version goes live only if it beats the live one on data that neither has seen.",
	})
}

func (r *request) loop() (ad.Loop, error) {
	loop, err := ad.ParseLoop(r.PathValue("loop"))
	if err != nil {
		return loop, errNoPage
	}
	return loop, nil
}

func loopKind(loop ad.Loop) string { return "learning/" + string(loop) }

func (a *analysis) showLoop(r *request) error {
	v := struct {
		loopView
		Tasks       taskView
		Answer      runRow
		Pager       pager
		ByVersion   bool
		RunCount    int
		VersionsHad int
	}{ByVersion: r.form.text("show") == "versions"}
	loop, err := r.loop()
	if err != nil {
		return err
	}
	if v.Tasks, err = a.tasks(r, loopKind(loop), &v.Answer); err != nil {
		return err
	}
	models, err := a.Store.Models(r.Context())
	if err == nil {
		v.loopView, err = a.loopView(r.Context(), loop, models, runsRead)
	}
	if err != nil {
		return err
	}
	if v.RunCount, v.VersionsHad = len(v.Runs), len(v.Versions); v.ByVersion {
		v.Versions, v.Pager = paginate(r, v.Versions, runsInPage)
	} else {
		v.Runs, v.Pager = paginate(r, v.Runs, runsInPage)
	}
	return r.render(page{
		Template: "learning_loop", Title: v.Title, Lead: v.Learns, Section: "learning", Back: link{"Learning", "/console/learning"},
		Assets: []string{"figures.css"}, Data: v,
	})
}

func (a *analysis) steerLoop(r *request) error {
	loop, err := r.loop()
	if err != nil {
		return err
	}
	ctx, action := r.Context(), r.form.text("do")
	if action == "run" {
		return a.start(r, task{kind: loopKind(loop), title: "Training and testing a new version", work: func(ctx context.Context, progress func(float64)) (any, error) {
			return a.Engine.RunLoop(ctx, loop, progress)
		}})
	}
	live, err := a.Store.LiveModel(ctx, loop)
	if err != nil {
		return err
	}
	// A second click on "Roll back" must not go back two versions.
	if seen := r.form.text("live"); seen != "" && seen != strconv.Itoa(live.Version) {
		return ad.Errorf(ad.Conflict, "version %d has gone live since that page was loaded, so nothing was changed", live.Version)
	}
	switch action {
	case "pin":
		version := cmp.Or(r.form.whole("version"), new(int64(live.Version)))
		if r.form.failed() || *version != int64(int32(*version)) {
			return ad.Errorf(ad.Invalid, "there is no such version")
		}
		err = a.Store.SetLive(ctx, loop, int(*version), true)
	case "unpin":
		err = a.Store.SetLive(ctx, loop, live.Version, false)
	case "rollback":
		err = a.Store.Rollback(ctx, loop)
	default:
		err = ad.Errorf(ad.Invalid, "say whether to run, pin, unpin or roll back")
	}
	if err = a.apply(ctx, err); err == nil {
		live, err = a.Store.LiveModel(ctx, loop)
	}
	if err != nil {
		return err
	}
	message := fmt.Sprintf("Version %d is live, until a better one is found.", live.Version)
	if live.Pinned {
		message = fmt.Sprintf("Version %d is live, and stays so until you unpin it.", live.Version)
	}
	return r.done(linkTo("/console/"+loopKind(loop), "show", "versions"), message)
}
