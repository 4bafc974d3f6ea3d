package learn

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/lm"
)

// An evaluation is what a program wrote for some tasks. A draft scores Ĉ, or 0 if the gate blocks it.
type evaluation struct {
	program *creative.Program
	drafts  [][draftsPerTask]scoredDraft // for each task
}

type scoredDraft struct {
	creative.Example // zero if the reply was invalid
	score            float64
	fault            string // why the gate blocked it
}

func (e *evaluation) means(of func(scoredDraft) float64) []float64 {
	means := make([]float64, len(e.drafts))
	for i := range e.drafts {
		for _, d := range e.drafts[i] {
			means[i] += of(d) / draftsPerTask
		}
	}
	return means
}

func (e *evaluation) scores() []float64 {
	return e.means(func(d scoredDraft) float64 { return d.score })
}

func (e *evaluation) score() float64 { return stat.Mean(e.scores(), nil) }

func (e *evaluation) passRate() float64 {
	return stat.Mean(e.means(func(d scoredDraft) float64 { return oneIf(d.score > 0) }), nil)
}

// leastGain is the smallest rise in score that is worth reviewers' time.
const leastGain = 0.01

// beats is a paired t test at 5%, shared among the finalists that e was the best of.
func (e *evaluation) beats(live *evaluation, finalists int) bool {
	gains := e.scores()
	floats.Sub(gains, live.scores())
	gain, deviation := stat.MeanStdDev(gains, nil)
	n := float64(len(gains))
	return gain >= leastGain && gain*math.Sqrt(n) >= deviation*distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-0.05/float64(finalists))
}

// callsAtOnce is as many as a local server usually has slots for.
const callsAtOnce = 4

// evaluate has a program write for tasks. If no reply to the live one is valid, the model is at fault, and that is an error.
func (s *search) evaluate(ctx context.Context, program *creative.Program, tasks []task) (*evaluation, error) {
	e := &evaluation{program, make([][draftsPerTask]scoredDraft, len(tasks))}
	failures := make([]error, len(tasks))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for i, t := range tasks {
		group.Go(func() error {
			if failures[i] = s.write(groupCtx, program, t, i, &e.drafts[i]); lm.CauseOf(failures[i]).OfOneReply() {
				return nil
			}
			return failures[i]
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	} else if !slices.Contains(failures, nil) && program == s.live {
		return nil, failures[0]
	}
	return e, nil
}

func (s *search) write(ctx context.Context, program *creative.Program, t task, turn int, into *[draftsPerTask]scoredDraft) error {
	c := s.Campaigns[t.CampaignID]
	brief, gate := creative.BriefOf(c, t.Page), creative.GateOf(c, s.safety, s.quality)
	for i := range draftsPerTask {
		brief.Anchors = append(brief.Anchors, c.Anchors[(turn+i)%len(c.Anchors)])
	}
	writer := creative.ModelWriter{Chat: s.chat(s.writer, c.ID), Critic: s.Critic}
	script, err := writer.Write(ctx, brief, slices.Repeat([]*creative.Program{program}, draftsPerTask))
	if err != nil {
		return err
	}
	for i, d := range script.Drafts() {
		if judge := s.quality.Judge(); judge != "" && judge == s.language.JudgeName() {
			if d.Judgement, err = gate.Consult(ctx, s.chat(s.language.JudgeFor, c.ID), d, t.Page); err != nil {
				return err
			}
		}
		served, ruling := d.Anchor.Creative(), gate.Admit(d, t.Page)
		into[i].Example = creative.Example{Brief: brief, Anchor: creative.Copy{Text: served.Text, CTA: served.CTA}, Trace: *d.Trace, Text: d.Text}
		if into[i].score = ruling.Quality; ruling.Outcome == creative.Block {
			into[i].fault = ruling.Reason
		}
	}
	return nil
}
