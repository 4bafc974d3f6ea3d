// Package campaignfile reads campaigns from a table, for the command and for the console.
package campaignfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/table"
)

// bytesInRow bounds the memory that a small, compressed file can take.
const bytesInRow = 1000

// maxSettingBytes is what the API allows a whole campaign. A list takes far more memory than its text.
const maxSettingBytes = 1 << 20

// Read returns a table's campaigns, checked, in the order of their first rows. The reader must have been opened with
// Columns. Rows without an id get defaultID. If maxRows is not 0, more rows are an error, and so is more text than bytesInRow for each.
// A setting for which a sheet has no column stays as it is in stored.
func Read(r *table.Reader, stored []*ad.Campaign, defaultID string, maxRows int) ([]*ad.Campaign, error) {
	var drafts []*draft
	byID := map[string]*draft{} // in lower case
	for rows, held := 1, 0; r.Next(); rows++ {
		if maxRows > 0 && rows > maxRows {
			return nil, r.Failf("there are more rows than the limit of %d; split the file", maxRows)
		}
		id := norm.NFC.String(cmp.Or(r.Field("id").ID(), defaultID)) // an accent that stands apart is no letter
		if id == "" {
			return nil, r.Failf("the id is empty; write it in each row of its campaign, and merge no cells")
		}
		d := byID[strings.ToLower(id)]
		if d == nil {
			d = &draft{id: id, line: r.Line(), cells: map[string]json.RawMessage{}}
			byID[strings.ToLower(id)], drafts = d, append(drafts, d)
		} else if d.id != id {
			return nil, r.Failf("the id is %.80q here and %.80q in an earlier row; spell them alike, or tell them apart by more than letter case", id, d.id)
		}
		if held += len(id) + d.add(r); maxRows > 0 && held > maxRows*bytesInRow {
			return nil, r.Failf("the file holds more text than the limit of %d MB; split it", maxRows*bytesInRow/1_000_000)
		}
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	campaigns, kept := make([]*ad.Campaign, len(drafts)), keptBy(r, stored)
	for i, d := range drafts {
		var err error
		if campaigns[i], err = kept(d); err != nil {
			return nil, err
		} else if err = d.fill(campaigns[i]); err != nil {
			return nil, &table.Error{Line: d.lineOf(err), Message: fmt.Sprintf("campaign %.80q: %v", d.id, err)}
		}
	}
	return campaigns, nil
}

// A draft gathers the rows of one campaign, which may be anywhere in the file.
type draft struct {
	id      string
	line    int
	cells   map[string]json.RawMessage // by column
	anchors []ad.Anchor
	lines   []int // of the anchors
}

// lineOf returns the line of the anchor that a fault names, or else the campaign's first.
func (d *draft) lineOf(fault error) int {
	var i int
	if _, err := fmt.Sscanf(fault.Error(), "anchors[%d]", &i); err == nil && d.cells["anchors"] == nil {
		return d.lines[i]
	}
	return d.line
}

// add returns about how many bytes the row has.
func (d *draft) add(r *table.Reader) (size int) {
	checkStatus(r)
	for _, s := range settings {
		field := r.Field(s.column)
		if isBlank(s.column, field) {
			continue
		} else if len(field.Bytes()) > maxSettingBytes {
			_ = r.Failf("%s is longer than the limit of %d MB", s.column, maxSettingBytes>>20)
			return size
		}
		value, err := json.Marshal(s.read(field))
		if old := d.cells[s.column]; err != nil {
			_ = r.Failf("%s: %.80q is not JSON", s.column, field.String())
		} else if old != nil && !bytes.Equal(old, value) {
			_ = r.Failf("%s is %.80s here, and %.80s in an earlier row of this campaign", s.column, value, old)
		}
		d.cells[s.column], size = value, size+len(value)
	}
	optional := func(column string) string {
		if isBlank(column, r.Field(column)) {
			return ""
		}
		return textOf(r.Field(column))
	}
	anchor := ad.Anchor{
		ID: r.Field("anchor_id").ID(), Text: textOf(r.Field("text")),
		CTA: optional("cta"), ImageURL: optional("image_url"), Layout: optional("layout"),
	}
	if anchor != (ad.Anchor{}) {
		if err := ad.CheckText("text", anchor.Text, 1, 2*ad.MaxAnchorText); err != nil {
			_ = r.Failf("%v", err)
		}
		d.anchors, d.lines = append(d.anchors, anchor), append(d.lines, r.Line())
	}
	return size + len(anchor.ID) + len(anchor.Text) + len(anchor.CTA) + len(anchor.ImageURL) + len(anchor.Layout)
}

func (d *draft) fill(c *ad.Campaign) error {
	for _, s := range settings {
		if value := d.cells[s.column]; value != nil {
			if err := decodeInto(c, cmp.Or(s.path, s.column), value); err != nil {
				return err
			}
		}
	}
	c.Anchors = append(c.Anchors, d.anchors...)
	return decide.Check(c)
}

// decodeInto sets the field at a JSON path, and leaves the others of its group as they are.
func decodeInto(c *ad.Campaign, path string, value json.RawMessage) error {
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		value = fmt.Appendf(nil, `{%q:%s}`, name, value)
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(c)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", e.Field, e.Value)
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
