package store

import (
	"bytes"
	"slices"
	"strings"
	"unsafe"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"github.com/adloop/adloop/internal/ad"
)

// A detail says which readers need a column.
type detail uint8

const (
	bareDetail   detail = 1 << iota // all
	userDetail                      // those of a filter that is not Bare
	policyDetail                    // those of one that is not Brief
	textDetail                      // those of one that is neither
	slateDetail                     // those that want Slates or Candidates
	recordDetail                    // those that rebuild sums
	nameDetail                      // those that copy the file; the others take names from the database, as for any decision
	everyDetail  = 1<<iota - 1
)

// An archiveColumn moves one field between a record and a file. Set is not called for a null.
// Released columns keep their names and meanings; a file that lacks a later one reads as null there.
type archiveColumn struct {
	name   string
	node   parquet.Node
	detail detail
	get    func(*logRecord) parquet.Value
	set    func(*logRecord, parquet.Value, texts)
}

// texts lets the equal cells of a page share their bytes.
type texts map[string]string

func (t texts) of(v parquet.Value) string {
	text, known := t[string(v.ByteArray())]
	if !known {
		text = string(v.ByteArray())
		t[text] = text
	}
	return text
}

func bytesValue(value []byte) parquet.Value {
	if len(value) == 0 {
		return parquet.NullValue()
	}
	return parquet.ByteArrayValue(value)
}

func textValue(text string) parquet.Value {
	return bytesValue(unsafe.Slice(unsafe.StringData(text), len(text)))
}

var (
	repeatedText  = parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	variedText    = parquet.Encoded(parquet.String(), &parquet.Plain)
	repeatedBytes = parquet.Encoded(parquet.Leaf(parquet.ByteArrayType), &parquet.RLEDictionary)
	instant       = parquet.Timestamp(parquet.Millisecond)
)

func textColumn(name string, d detail, field func(*logRecord) *string) archiveColumn {
	return archiveColumn{name, repeatedText, d,
		func(r *logRecord) parquet.Value { return textValue(*field(r)) },
		func(r *logRecord, v parquet.Value, t texts) { *field(r) = t.of(v) }}
}

func idColumn(name string, d detail, field func(*logRecord) *string) archiveColumn {
	c := textColumn(name, d, field)
	c.node, c.set = variedText, func(r *logRecord, v parquet.Value, _ texts) { *field(r) = string(v.ByteArray()) }
	return c
}

func integerColumn[T ~int64 | ~int32 | ~uint8](name string, d detail, field func(*logRecord) *T) archiveColumn {
	return archiveColumn{name, parquet.Encoded(parquet.Int(64), &parquet.RLEDictionary), d,
		func(r *logRecord) parquet.Value { return parquet.Int64Value(int64(*field(r))) },
		func(r *logRecord, v parquet.Value, _ texts) { *field(r) = T(v.Int64()) }}
}

func realColumn(name string, d detail, zeroIsNull bool, field func(*logRecord) *float64) archiveColumn {
	return archiveColumn{name, parquet.Leaf(parquet.DoubleType), d,
		func(r *logRecord) parquet.Value {
			if zeroIsNull && *field(r) == 0 {
				return parquet.NullValue()
			}
			return parquet.DoubleValue(*field(r))
		},
		func(r *logRecord, v parquet.Value, _ texts) { *field(r) = v.Double() }}
}

// flagColumn holds 0 or 1, as the export does.
func flagColumn(name string, get func(*logRecord) bool, set func(*logRecord)) archiveColumn {
	return archiveColumn{name, parquet.Encoded(parquet.Int(32), &parquet.RLEDictionary), bareDetail,
		func(r *logRecord) parquet.Value {
			if get(r) {
				return parquet.Int32Value(1)
			}
			return parquet.Int32Value(0)
		},
		func(r *logRecord, v parquet.Value, _ texts) {
			if v.Int32() != 0 {
				set(r)
			}
		}}
}

func eventColumn(event ad.EventType) archiveColumn {
	return flagColumn(event.String(), func(r *logRecord) bool { return r.Events[event] }, func(r *logRecord) { r.Events[event] = true })
}

func eventTimeColumn(event ad.EventType, d detail) archiveColumn {
	return archiveColumn{event.String() + "_at", instant, d,
		func(r *logRecord) parquet.Value {
			if !r.Events[event] {
				return parquet.NullValue()
			}
			return parquet.Int64Value(r.eventAt[event])
		},
		func(r *logRecord, v parquet.Value, _ texts) { r.eventAt[event] = v.Int64() }}
}

// slateColumn fills in a part of the slate that a page's rows share.
func slateColumn(name string, field func(*storedSlate) *[]byte) archiveColumn {
	return archiveColumn{name, repeatedBytes, slateDetail,
		func(r *logRecord) parquet.Value { return bytesValue(*field(r.slate)) },
		func(r *logRecord, v parquet.Value, _ texts) {
			if part := field(r.slate); *part == nil {
				*part = bytes.Clone(v.ByteArray())
			}
		}}
}

// The columns that the reader treats apart.
const (
	requestIDColumn = "request_id"
	userIDColumn    = "user_id"
	slateIDColumn   = "slate_id" // those of the slate come after it
)

// archiveColumns begin like an export of decisions.
var archiveColumns = []archiveColumn{
	{requestIDColumn, variedText, bareDetail,
		func(r *logRecord) parquet.Value { return textValue(r.ID.String()) },
		func(r *logRecord, v parquet.Value, _ texts) {
			id, _ := uuid.ParseBytes(v.ByteArray()) // the file's checksum is right
			r.ID = ad.RequestID(id)
		}},
	{"timestamp", instant, nameDetail,
		func(r *logRecord) parquet.Value { return parquet.Int64Value(r.ID.Time().UnixMilli()) },
		func(*logRecord, parquet.Value, texts) {}},
	textColumn("campaign_id", bareDetail, func(r *logRecord) *string { return &r.CampaignID }),
	textColumn("brand_id", nameDetail, func(r *logRecord) *string { return &r.Brand }),
	textColumn("article_url", textDetail, func(r *logRecord) *string { return &r.ArticleURL }),
	textColumn("anchor_id", nameDetail, func(r *logRecord) *string { return &r.AnchorID }),
	textColumn("candidate_id", nameDetail, func(r *logRecord) *string { return &r.CandidateID }),
	textColumn("creative_text", nameDetail, func(r *logRecord) *string { return &r.Text }),
	realColumn("propensity", bareDetail, true, func(r *logRecord) *float64 { return &r.Propensity }),
	textColumn("policy_version", nameDetail, func(r *logRecord) *string { return &r.Policy }),
	textColumn("segment", bareDetail, func(r *logRecord) *string { return &r.User.Segment }),
	eventColumn(ad.Impression), eventColumn(ad.Viewable), eventColumn(ad.Click), eventColumn(ad.Conversion),

	realColumn("value", bareDetail, false, func(r *logRecord) *float64 { return &r.Value }),
	idColumn("order_id", recordDetail, func(r *logRecord) *string { return &r.orderID }),
	eventTimeColumn(ad.Impression, recordDetail), eventTimeColumn(ad.Viewable, recordDetail), eventTimeColumn(ad.Click, recordDetail),
	eventTimeColumn(ad.Conversion, bareDetail), laterOrdersColumn,
	textColumn("reason", bareDetail, func(r *logRecord) *string { return (*string)(&r.Reason) }),
	realColumn("holdout_share", textDetail, false, func(r *logRecord) *float64 { return &r.HoldoutShare }),
	textColumn("placement", textDetail, func(r *logRecord) *string { return &r.Placement }),
	idColumn(userIDColumn, userDetail, func(r *logRecord) *string { return &r.User.ID }),
	{"user_features", repeatedText, bareDetail,
		func(r *logRecord) parquet.Value { return textValue(strings.Join(r.User.Features, "\n")) },
		func(r *logRecord, v parquet.Value, t texts) { r.User.Features = strings.Split(t.of(v), "\n") }},
	idColumn("imported_id", textDetail, func(r *logRecord) *string { return &r.ForeignID }),
	integerColumn("topic", bareDetail, func(r *logRecord) *ad.Topic { return &r.Place.Topic }),

	integerColumn("candidate_number", bareDetail, func(r *logRecord) *int32 { return &r.Candidate }),
	integerColumn("article_id", bareDetail, func(r *logRecord) *ad.ArticleID { return &r.Article }),
	flagColumn("counted_by_segment", func(r *logRecord) bool { return r.Place.Segment != "" }, func(r *logRecord) { r.Place.Segment = r.User.Segment }),
	flagColumn("counted_by_article", func(r *logRecord) bool { return r.Place.Article != 0 }, func(r *logRecord) { r.Place.Article = r.Article }),
	{"holdout_odds", repeatedBytes, textDetail,
		func(r *logRecord) parquet.Value { return bytesValue(r.HoldoutOdds) },
		func(r *logRecord, v parquet.Value, _ texts) { r.HoldoutOdds = bytes.Clone(v.ByteArray()) }},
	integerColumn(slateIDColumn, policyDetail, func(r *logRecord) *int64 { return &r.SlateID }),
	textColumn("slate_policy", policyDetail, func(r *logRecord) *string { return &r.slate.policyVersion }),
	slateColumn("slate_lineup", func(s *storedSlate) *[]byte { return &s.lineup }),
	slateColumn("slate_odds", func(s *storedSlate) *[]byte { return &s.odds }),
}

// columnsFor picks the columns of some details.
func columnsFor(d detail) func(*archiveColumn) bool {
	return func(c *archiveColumn) bool { return c.detail&d != 0 }
}

func columnsNamed(names ...string) func(*archiveColumn) bool {
	return func(c *archiveColumn) bool { return slices.Contains(names, c.name) }
}
