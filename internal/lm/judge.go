package lm

import (
	"context"
	"math"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// A Case is an ad in its context, as a judge sees it.
type Case struct {
	Brand   string `json:"brand"`
	Article string `json:"article"`
	Text    string `json:"ad"`
}

// Messages returns the question that a judge is asked. Fine-tuned models have learned it, so it must not change.
func (c Case) Messages() []Message {
	c.Article = Excerpt(c.Article, 600)
	return []Message{
		{"system", "You review ads for a publisher. Is this ad approved to run beside this article? Answer yes or no."},
		{"user", Data(c)},
	}
}

// Answer returns what a judge should say of an ad.
func Answer(approved bool) string {
	if approved {
		return "yes"
	}
	return "no"
}

// JudgeName returns the name of the judge, or "" if there is none.
func (s *Services) JudgeName() string {
	if s == nil || s.Judge == nil {
		return ""
	}
	return s.Judge.Name()
}

// JudgeFor returns the judge, with its calls charged to an account and its answers cached.
func (s *Services) JudgeFor(a Account) Chat { return s.Cached(meteredChat{s.Judge, s, a}) }

// mostLogOdds keeps one answer that the judge was sure of from deciding a calibration.
const mostLogOdds = 12

// leastAnswer is the least probability of yes and no together that counts as an answer.
const leastAnswer = 0.01

// Judge reads the odds of approval from the first token of the judge's answer.
func Judge(ctx context.Context, judge Chat, c Case) (ad.Judgement, error) {
	reply, _, err := judge.Complete(ctx, Prompt{Name: "judge", Messages: c.Messages(), Check: func(reply Completion) error {
		_, err := logOdds(reply.Tokens)
		return err
	}})
	if err != nil {
		return ad.Judgement{}, err
	}
	odds, err := logOdds(reply.Tokens)
	if err != nil {
		return ad.Judgement{}, err
	}
	return ad.Judgement{Judge: judge.Name(), LogOdds: odds}, nil
}

func logOdds(tokens []Token) (float64, error) {
	var yes, no float64
	rarest := 0.0
	for _, t := range tokens {
		rarest = min(rarest, t.LogProb)
		switch word := strings.ToLower(strings.Trim(t.Text, " \t\n.\"▁Ġ")); {
		case word == "":
		case strings.HasPrefix(Answer(true), word):
			yes += math.Exp(t.LogProb)
		case strings.HasPrefix(Answer(false), word):
			no += math.Exp(t.LogProb)
		}
	}
	if yes+no < leastAnswer {
		return 0, Fail(Nonsense, "the judge's answer starts with neither yes nor no")
	}
	// An answer that is not listed is less likely than any that is, and than all that the list leaves over.
	unlisted := min(math.Exp(rarest), max(1-yes-no, 0)) + math.SmallestNonzeroFloat32
	if yes == 0 {
		yes = unlisted
	}
	if no == 0 {
		no = unlisted
	}
	return min(max(math.Log(yes/no), -mostLogOdds), mostLogOdds), nil
}
