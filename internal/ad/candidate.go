package ad

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/adloop/adloop/internal/vec"
)

// A Status says whether a candidate may be served. Only Approved ones are.
type Status string

// The statuses of a candidate.
const (
	Pending  Status = "pending"
	Approved Status = "approved"
	Rejected Status = "rejected" // by a person, for good
	Blocked  Status = "blocked"  // by the gate
	Retired  Status = "retired"  // it lost clearly, or its anchor is gone
)

// A Candidate is an anchor as it is served, or a small edit of one.
type Candidate struct {
	ID         string
	CampaignID string
	Number     int32 // from 1, in order of age within the campaign
	AnchorID   string
	Parent     int32 // the Number of the anchor that was edited; 0 for an anchor
	Creative
	Status    Status
	Reason    string // for the status
	Reviewed  bool   // a person approved it
	CreatedAt time.Time
	Origin    *Origin // nil for an anchor
	Judgement Judgement
	Embedded  *Embedded // its text by an endpoint's model; a pool does not keep it
}

// An Origin is the article that a candidate was written for, and by what.
type Origin struct {
	Article  ArticleID
	URL      string
	Title    string
	Writer   string
	Embedder string
	Sketch   vec.Sketch

	// These are set only until it is stored.
	QualityVersion int    // of the model that judged it
	Trace          *Trace // nil unless the prompt program wrote it
}

// CandidateID names a creative within a campaign. It depends on nothing else, so a candidate keeps
// its counts and its rejection when anchors are renamed or reordered. twin tells equal anchors apart.
func CandidateID(campaignID string, c Creative, twin int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q%q%d", campaignID, c.Text, c.CTA, c.ImageURL, c.Layout, twin))
	return "c" + hex.EncodeToString(sum[:8])
}

// AnchorCandidates returns a candidate for each anchor, in order and without a Number.
func (c *Campaign) AnchorCandidates() []Candidate {
	twins := map[Creative]int{}
	candidates := make([]Candidate, len(c.Anchors))
	for i, anchor := range c.Anchors {
		creative := anchor.Creative()
		candidates[i] = Candidate{
			ID: CandidateID(c.ID, creative, twins[creative]), CampaignID: c.ID,
			AnchorID: anchor.ID, Creative: creative, Status: Approved,
		}
		twins[creative]++
	}
	return candidates
}

// BlockedDraft starts the Reason of a candidate that the gate blocked before it could ever be served.
const BlockedDraft = "draft: "

// Review applies a person's verdict. A rejection is final, and an approval does not overrule the gate.
func (c *Candidate) Review(approved bool) error {
	switch {
	case !approved:
		c.Status, c.Reason, c.Reviewed = Rejected, "a reviewer rejected it", false
	case c.Status == Rejected:
		return Errorf(Conflict, "candidate %s was rejected, and a rejection is final", c.ID)
	case c.Status == Blocked:
		return Errorf(Conflict, "candidate %s is blocked (%s), which an approval does not overrule", c.ID, c.Reason)
	case c.Status == Retired:
		c.Reviewed = true
	default:
		c.Status, c.Reason, c.Reviewed = Approved, "", true
	}
	return nil
}

// A Question is a pending candidate with what a reviewer needs to judge it.
type Question struct {
	Candidate
	Brand    string
	Anchor   Creative
	Priority float64 // how much the answer is worth
}
