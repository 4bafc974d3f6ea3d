package learn

import (
	"fmt"
	"hash/fnv"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/stats"
)

// A challenger's gain must be this many standard errors. Swapping two equal models does no harm,
// so the bar is low; trusting one that has learned nothing does, so that bar is higher.
const (
	gainZ   = 1
	signalZ = 2
)

// fewestTested is the least number of labels that can judge a model.
const fewestTested = 10

// A contest holds two models' predictions for held-out labels.
type contest struct {
	labels, challenger, live []float64
}

func (c *contest) add(label bool, challenger, live float64) {
	c.labels, c.challenger, c.live = append(c.labels, oneIf(label)), append(c.challenger, challenger), append(c.live, live)
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// judge promotes the attempt if it ranks the labels better than chance, and its log loss is
// below the live model's by at least z standard errors.
func (c *contest) judge(a *attempt, z float64) {
	gains := make([]float64, len(c.labels))
	var loss, liveLoss, positives float64
	for i, label := range c.labels {
		own, other := logLoss(label, c.challenger[i]), logLoss(label, c.live[i])
		gains[i], loss, liveLoss, positives = other-own, loss+own, liveLoss+other, positives+label
	}
	n := float64(len(c.labels))
	gain, deviation := stat.MeanStdDev(gains, nil)
	a.Metrics["test_rows"], a.Metrics["log_loss"], a.Metrics["live_log_loss"] = n, loss/n, liveLoss/n
	a.Metrics["z"] = gain / deviation * math.Sqrt(n)

	auc, err := ctr.AUC(c.challenger, c.labels, nil)
	if err != nil {
		a.Reason = fmt.Sprintf("the %.0f held-out labels are all alike, so they cannot judge a model", n)
		return
	}
	a.Metrics["auc"] = auc
	a.Metrics["live_auc"], _ = ctr.AUC(c.live, c.labels, nil) // the same labels
	if chance := stats.ChanceAUC(positives, n-positives); auc < 0.5+signalZ*chance {
		a.Reason = fmt.Sprintf("its AUC of %.3f on %.0f held-out labels could be chance", auc, n)
		return
	}
	a.Promoted = gain > 0 && gain*math.Sqrt(n) >= z*deviation
	a.Reason = verdict(a.Promoted, loss/n, liveLoss/n, fmt.Sprintf("%.0f held-out labels", n))
}

// logLoss caps the cost of one label, so that a single slip of the hand does not decide a contest.
func logLoss(label, probability float64) float64 {
	return stats.Surprise(1-math.Abs(label-probability), 1e-3)
}

func verdict(won bool, loss, liveLoss float64, on string) string {
	outcome := "not clearly better than"
	if won {
		outcome = "better than"
	}
	return fmt.Sprintf("%s the live model: log loss %.4g against %.4g on %s", outcome, loss, liveLoss, on)
}

// shuffled gives a text its place in an order that has nothing to do with a file's.
func shuffled(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64() * 0x9e3779b97f4a7c15
}
