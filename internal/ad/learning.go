package ad

import (
	"fmt"
	"slices"
	"time"
)

// A Loop is one of the things that adloop learns.
type Loop string

// The loops.
const (
	SafetyLoop  Loop = "safety"
	QualityLoop Loop = "quality"
	ClicksLoop  Loop = "clicks"
	WeightsLoop Loop = "weights"
	PromptsLoop Loop = "prompts"
)

// Loops lists every loop.
var Loops = []Loop{SafetyLoop, QualityLoop, ClicksLoop, WeightsLoop, PromptsLoop}

// ParseLoop reads a loop's name.
func ParseLoop(name string) (Loop, error) {
	if !slices.Contains(Loops, Loop(name)) {
		return "", Errorf(Invalid, "%q is not a loop; use safety, quality, clicks, weights or prompts", name)
	}
	return Loop(name), nil
}

// FileName returns the name of the file that holds a version.
func (l Loop) FileName(version int) string {
	switch l {
	case ClicksLoop:
		return fmt.Sprintf("perf_model_v%d.bin", version)
	case WeightsLoop:
		return fmt.Sprintf("reranker_weights_v%d.json", version)
	case PromptsLoop:
		return fmt.Sprintf("dspy_program_v%d.json", version)
	}
	return fmt.Sprintf("%s_model_v%d.bin", l, version)
}

// A Model is one version of what a loop learned. Version 0 is what adloop ships with.
type Model struct {
	Loop       Loop
	Version    int
	Live       bool
	Pinned     bool
	Challenger bool  // it is on trial
	FittedTo   int64 // the last label's serial or decision's Unix millisecond that it has seen, or for prompts the number of approvals
	Artifact   []byte
}

// A Run is the record of one pass of a loop.
type Run struct {
	Loop       Loop               `json:"loop"`
	Version    int                `json:"version"` // 0 if nothing was trained
	Promoted   bool               `json:"promoted"`
	Challenger bool               `json:"challenger,omitempty"` // the version is on trial, and reviewers will decide
	Reason     string             `json:"reason"`
	Metrics    map[string]float64 `json:"metrics"`
	At         time.Time          `json:"at"`
	From       int64              `json:"data_from"` // the range of data read, in the units of Model.FittedTo
	To         int64              `json:"data_to"`
}

// An Exposure is a shown decision, as the clicks loop reads it.
type Exposure struct {
	ID         RequestID
	Candidate  *Candidate
	Segment    string
	Topic      Topic
	Features   string // one name=value a line
	Propensity float64
	Clicked    bool
	Weight     float64 // how many impressions it stands for
}

// A Change tells running servers that something stored is new.
type Change struct {
	Serial int64
	Kind   ChangeKind
	Key    string
}

// A ChangeKind names what has to be read again.
type ChangeKind string

// The kinds of change.
const (
	CampaignChanged ChangeKind = "campaign" // its settings, candidates or counts; the key is its id
	AccessChanged   ChangeKind = "access"   // keys, sites or placements
	ModelsChanged   ChangeKind = "models"
	TopicsChanged   ChangeKind = "topics"
	SegmentsChanged ChangeKind = "segments"
)

// A CampaignRecord is everything stored that serving a campaign needs.
type CampaignRecord struct {
	Campaign   *Campaign
	Candidates []Candidate // oldest first: those that are pending or approved, or were until the gate blocked them
	Counts     []Count
	Delivered  Delivered // if the campaign has a total or a daily cap
}
