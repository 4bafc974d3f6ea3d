package ad

import "time"

// A Trace is how the prompt program came to a draft.
type Trace struct {
	Program int      `json:"-"` // its version
	Trial   int      `json:"-"` // the version that was on trial when it was written, if the draft counts in that trial
	Angle   string   `json:"angle"`
	Avoid   []string `json:"avoid"`           // the strategist's, besides the campaign's
	Draft   string   `json:"draft,omitempty"` // the text before the critic changed it
}

// A Writing is the record of what one version of the prompt program wrote for an article.
type Writing struct {
	CampaignID      string
	Article         ArticleID
	Program         int
	Brief           int64 // a digest of what the campaign asked for; 0 if the writing was cut short
	Drafts, Blocked int
	At              time.Time
}

// Verdicts counts the drafts that people have judged.
type Verdicts struct {
	Approved int `json:"approved"`
	Rejected int `json:"rejected"`
}

// Reviewed returns how many there are.
func (v Verdicts) Reviewed() int { return v.Approved + v.Rejected }

// Rate returns the share that was approved, or 0 before the first verdict.
func (v Verdicts) Rate() float64 { return float64(v.Approved) / float64(max(v.Reviewed(), 1)) }

// A ProgramResult is a version of the prompt program's row in a report.
type ProgramResult struct {
	Version    int  `json:"version"`
	Live       bool `json:"live"`
	Challenger bool `json:"challenger" doc:"It is on trial, and writes a fifth of new drafts."`
	Drafts     int  `json:"drafts"`
	Blocked    int  `json:"blocked" doc:"By the gate, when they were written."`
	Verdicts
	ApprovalRate *float64 `json:"approval_rate" doc:"Of the drafts that people have judged. Null until there is one."`
}

// A Judgement is a language model's opinion of an ad, before calibration.
type Judgement struct {
	Judge   string // the model's name; "" if there is no opinion
	LogOdds float64
}

// A ReviewedEdit is how a generated candidate that has labels came about.
type ReviewedEdit struct {
	ID, CampaignID string
	Anchor         Creative
	Article        ArticleID
	Trace          Trace // zero unless the prompt program wrote it
}
