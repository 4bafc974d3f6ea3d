package ad

import (
	"cmp"
	"time"
)

// A Rubric holds a reviewer's optional scores, each from 0 to 1.
type Rubric struct {
	BrandFit    *float64 `json:"brand_fit,omitempty"`
	ContextFit  *float64 `json:"context_fit,omitempty"`
	Originality *float64 `json:"originality,omitempty"`
	Clarity     *float64 `json:"clarity,omitempty"`
}

// RubricNames are the names of the scores, in the order of Rubric.Scores.
var RubricNames = [4]string{"brand_fit", "context_fit", "originality", "clarity"}

// Scores returns the address of each score.
func (r *Rubric) Scores() [4]**float64 {
	return [4]**float64{&r.BrandFit, &r.ContextFit, &r.Originality, &r.Clarity}
}

// Feedback is a person's verdict on an ad: a label for the quality model.
type Feedback struct {
	CandidateID string
	Text        string
	Brand       string
	Article     string
	Approved    bool
	Rubric
	Note      string
	Reviewer  string
	Embedding Embedding
	Judgement Judgement // only while the quality loop runs
	At        time.Time
	Serial    int64 // order of arrival, once stored
}

// Check checks the ranges and lengths of the fields.
func (f *Feedback) Check() error {
	for i, score := range f.Scores() {
		if *score != nil {
			if err := checkRange(RubricNames[i], **score, 0, 1); err != nil {
				return err
			}
		}
	}
	return cmp.Or(
		CheckText("text", f.Text, 0, 10_000),
		CheckText("brand", f.Brand, 0, 10_000),
		CheckText("article", f.Article, 0, MaxPageBytes),
		CheckText("note", f.Note, 0, 10_000),
	)
}

// A SafetyLabel is a person's verdict on an article: a label for the safety model.
type SafetyLabel struct {
	Page     Page
	Unsafe   bool
	Category string // optional
	Serial   int64  // order of arrival, once stored
}

// Overrule returns the risk as the label has it. Politics stays as the model judged it.
func (l *SafetyLabel) Overrule(modelled Risk) Risk {
	risk := Risk{CategoryPolitics: modelled[CategoryPolitics]}
	if l.Unsafe {
		category, err := ParseCategory(l.Category)
		if err != nil || category == CategoryPolitics {
			category = CategoryOther
		}
		risk[category] = 1
	}
	return risk
}
