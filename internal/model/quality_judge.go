package model

import (
	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

// WithJudge returns a copy of the model whose Ĉ is a language model's opinion, calibrated on labels
// that all have its Judgement (Platt scaling). The copy is not trusted until it is certified.
func (q *Quality) WithJudge(labels []ad.Feedback) (*Quality, error) {
	judged := *q
	judged.judge, judged.threshold, judged.fitted = labels[0].Judgement.Judge, 0, text.Index{}
	for _, key := range q.fitted.Hashes() {
		judged.fitted.Add(key)
	}
	examples := make([]ctr.Example, len(labels))
	for i, l := range labels {
		if examples[i] = (ctr.Example{Features: dense(l.Judgement.LogOdds), Weight: 1}); l.Approved {
			examples[i].Label = 1
		}
		judged.fitted.Add(textKey(l.Text))
	}
	var err error
	judged.judged, err = fitWithPrior(examples, 1, 1)
	return &judged, err
}

// Judge returns the name of the language model that Ĉ comes from, or "" if it is built in.
func (q *Quality) Judge() string {
	if q == nil {
		return ""
	}
	return q.judge
}

// WasFittedTo reports whether the model learned from a label of the text.
func (q *Quality) WasFittedTo(text string) bool { return q != nil && q.fitted.Find(textKey(text)) >= 0 }
