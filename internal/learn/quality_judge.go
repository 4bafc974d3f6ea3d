package learn

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
)

// How many labels the judge is asked about.
const (
	fewestCalibrating, mostCalibrating = 20, 200
	mostJudged                         = 1000
)

// tryJudge calibrates the judge and promotes it if it beats both the built-in model and the live one,
// on labels that none of the three was fitted to. Otherwise it returns why not, to follow the run's reason.
func (l Learner) tryJudge(ctx context.Context, c *qualityContest, a *attempt) (aside string, err error) {
	name := l.Language.JudgeName()
	calibrating, tested, err := l.labelsForJudge(ctx, c)
	if err != nil {
		return "", err
	} else if len(calibrating) < fewestCalibrating || len(tested) < fewestTested {
		return fmt.Sprintf("; the judge %s was not tried: it needs %d labels that were not exported for fine-tuning, %d of them among the latest quarter, and has %d and %d",
			name, fewestCalibrating+fewestTested, fewestTested, len(calibrating)+len(tested), len(tested)), nil
	}
	if err := l.consult(ctx, slices.Concat(calibrating, tested)); err != nil {
		if lm.CauseOf(err) != "" {
			return fmt.Sprintf("; the judge %s could not be tried: %v", name, err), nil
		}
		return "", err
	}
	asked, unanswered := len(calibrating)+len(tested), func(f *ad.Feedback) bool { return f.Judgement.Judge == "" }
	calibrating, tested = slices.DeleteFunc(calibrating, unanswered), slices.DeleteFunc(tested, unanswered)
	if answered := len(calibrating) + len(tested); len(calibrating) < fewestCalibrating/2 || len(tested) < fewestTested || 2*answered < asked {
		return fmt.Sprintf("; the judge %s answered yes or no for only %d of %d labels", name, answered, asked), nil
	}
	judged, err := c.builtin.WithJudge(values(calibrating))
	if err != nil {
		return "", err
	}
	judged.Certify(values(tested))

	first := l.newAttempt(ad.QualityLoop)
	c.between(judged, c.builtin, values(tested)).judge(&first, signalZ)
	for ours, theirs := range map[string]string{"judge_log_loss": "log_loss", "builtin_log_loss": "live_log_loss", "judge_auc": "auc", "builtin_auc": "live_auc"} {
		if value, ok := first.Metrics[theirs]; ok {
			a.Metrics[ours] = value
		}
	}
	losses := fmt.Sprintf("log loss %.4g against %.4g on %d labels", first.Metrics["log_loss"], first.Metrics["live_log_loss"], len(tested))
	if !first.Promoted {
		return fmt.Sprintf("; the judge %s did not clearly beat the built-in model: %s", name, losses), nil
	}
	if c.challenge(a, judged, values(tested)); !a.Promoted {
		a.trained = nil
		return fmt.Sprintf("; the judge %s beat the built-in model but not the live one", name), nil
	}
	for _, f := range calibrating {
		a.fittedTo = max(a.fittedTo, f.Serial)
	}
	a.Reason = fmt.Sprintf("the judge %s is %s, and beats the built-in model: %s", name, a.Reason, losses)
	return "", nil
}

// labelsForJudge returns labels whose texts were not exported: some to calibrate on, and held-out ones to test on.
func (l Learner) labelsForJudge(ctx context.Context, c *qualityContest) (calibrating, tested []*ad.Feedback, err error) {
	tunedOn, err := exported(ctx, l.Store)
	for i := len(c.all) - 1; i >= 0; i-- {
		switch f := &c.all[i]; {
		case tunedOn[markOf(f.Text)]:
		case len(c.all)-i <= len(c.heldOut) && len(tested) < mostJudged && !c.live.WasFittedTo(f.Text) && !c.builtin.WasFittedTo(f.Text):
			tested = append(tested, f)
		case len(calibrating) < mostCalibrating:
			calibrating = append(calibrating, f)
		}
	}
	for len(calibrating) < fewestCalibrating && len(tested) > 0 {
		calibrating, tested = append(calibrating, tested[len(tested)-1]), tested[:len(tested)-1]
	}
	return calibrating, tested, err
}

// consult gives each label the judge's opinion, if it has one.
func (l Learner) consult(ctx context.Context, labels []*ad.Feedback) error {
	judge := l.Language.JudgeFor(lm.Account{Purpose: ad.ForJudging})
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for i, f := range labels {
		group.Go(func() (err error) {
			if f.Judgement, err = lm.Judge(groupCtx, judge, lm.Case{Brand: f.Brand, Article: f.Article, Text: f.Text}); lm.CauseOf(err).OfOneReply() {
				return nil
			}
			return err
		})
		if l.Progress != nil {
			l.Progress(float64(i) / float64(len(labels)))
		}
	}
	return group.Wait()
}

func values[T any](pointers []*T) []T {
	all := make([]T, len(pointers))
	for i, p := range pointers {
		all[i] = *p
	}
	return all
}
