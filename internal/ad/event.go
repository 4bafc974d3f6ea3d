package ad

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// An EventType is something that a reader did with an ad.
type EventType uint8

// The types of event. Their values are stored.
const (
	Impression EventType = iota
	Viewable
	Click
	Conversion
	NumEventTypes
)

var eventNames = []string{"impression", "viewable", "click", "conversion"}

func (t EventType) String() string { return eventNames[t] }

// ParseEventType reads the name of an event type.
func ParseEventType(name string) (EventType, error) {
	i := slices.Index(eventNames, name)
	if i < 0 {
		return 0, Errorf(Invalid, "type: %.80q is not one of %s", name, strings.Join(eventNames, ", "))
	}
	return EventType(i), nil
}

// ImpliesImpression reports whether the event can only follow an impression.
func (t EventType) ImpliesImpression() bool { return t == Viewable || t == Click }

// MaxValue is the most that a conversion may be worth.
const MaxValue = 1e12

// An Event joins a decision. One of each type counts for a decision, and up to MaxOrders conversions with order ids.
type Event struct {
	RequestID RequestID
	UserID    string // in place of RequestID, for a conversion
	Type      EventType
	OrderID   string
	Value     float64
	At        time.Time
	Keyless   bool // it came without a key, so it may add no more than its decision has room for
}

// Check checks that the event's fields go together.
func (e *Event) Check() error {
	switch {
	case e.RequestID == RequestID{} && (e.Type != Conversion || e.UserID == ""):
		return Errorf(Invalid, "request_id is missing; only a conversion may give user_id in its place")
	case e.Type != Conversion && (e.OrderID != "" || e.Value != 0):
		return Errorf(Invalid, "only a conversion has order_id and value")
	}
	return cmp.Or(CheckText("user_id", e.UserID, 0, MaxUserID), CheckText("order_id", e.OrderID, 0, 128), checkRange("value", e.Value, 0, MaxValue))
}

// A Receipt says what became of an event.
type Receipt struct {
	Duplicate bool
	Rejection string // why it was refused

	// Of an accepted event:
	CampaignID string
	Article    ArticleID
	Shown      bool  // it brought the decision's impression
	Count      Count // the totals that it went into
}

// A Count holds the totals of one candidate in one place.
type Count struct {
	Place       Place
	Candidate   int32
	Credit      float64 // attributed conversions, which a campaign with that goal has in place of clicks
	History     bool    // they are from before adloop served it, and so in no log
	Impressions int64
	Clicks      int64
	ShownAt     int64 // of the latest event, in Unix seconds
}

// A Batch is a set of records that reach the log together or not at all.
type Batch struct {
	Decisions []Decision
	Refusals  []Refusal
	Jobs      []Job
	Events    []Event

	Admissions []Admission // set by the commit, one for each decision, if any has caps
}

// A LogFilter picks decisions, and says what to read of each. Its zero fields match all.
type LogFilter struct {
	CampaignID   string
	Since, Until time.Time // Until is excluded
	Unarchived   bool      // leave out those that have gone to archives
	Clicked      bool      // only those with a click, whose events are then not read
	Candidates   bool      // fill in Candidates
	Slates       bool      // fill in the Slate of a served decision, and the Candidates of an imported one
	Bare         bool      // leave out the texts that name the ad, the article and the user
	Brief        bool      // do without the policy, the slate, the article's URL, the placement, the holdout and the ForeignID
}

// A LogRow is a decision joined with its events, as it is exported and imported.
type LogRow struct {
	Decision
	Brand       string
	AnchorID    string
	CandidateID string
	Text        string
	Policy      string // its version
	Events      [NumEventTypes]bool
	Value       float64 // of its first conversion
	ConvertedAt int64   // in Unix milliseconds; 0 if it did not, or is being imported
	LaterOrders []Order
	Embedding   Embedding
	Candidates  []byte // a JSON array of ScoredCandidate
}
