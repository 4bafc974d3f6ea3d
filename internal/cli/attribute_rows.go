package cli

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"sync"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/table"
)

// A journeyPart is some rows of a file of journeys, parsed.
type journeyPart struct {
	channels idList
	events   []rowEvent
	values   []float64 // of the events that convert

	runs  []rowRun
	slots []idSlot    // by run
	ids   []byte      // of the runs, end to end
	cells []extraCell // by run, then by extra column

	earliest, latest int64
}

var spareJourneyParts = sync.Pool{New: func() any { return new(journeyPart) }}

type rowEvent struct {
	time     int64
	channel  int32 // of the part, or NoChannel
	converts bool
}

// A rowRun is successive rows that repeat the same id, outcome and extra cells. Those are parsed only once.
type rowRun struct {
	outcome             attribution.Outcome
	line, events, idEnd int
	decides             bool // the outcome's cell is not empty
	bare                bool // there is only an id or a path
}

// An extraCell is a text, or else a number, which is NaN if the cell is empty.
type extraCell struct {
	text   string
	number float64
}

func (f *journeyFile) readPart(r *table.Reader) *journeyPart {
	p, _ := spareJourneyParts.Get().(*journeyPart)
	*p = journeyPart{
		events: p.events[:0], values: p.values[:0], runs: p.runs[:0], slots: p.slots[:0], ids: p.ids[:0], cells: p.cells[:0],
		earliest: math.MaxInt64, latest: math.MinInt64,
	}
	extras := make([]*table.Field, len(f.extras))
	for i, c := range f.extras {
		if !c.varies.Load() {
			extras[i] = new(r.Field(c.name))
		}
	}
	if f.layout == pathsLayout {
		p.readPaths(r, extras)
	} else {
		p.readTouches(r, f, extras)
	}
	return p
}

func (p *journeyPart) readPaths(r *table.Reader, extras []*table.Field) {
	path, conversions, value, nulls := r.Field("path"), r.Field("total_conversions"), r.Field("total_conversion_value"), r.Field("total_null")
	for r.Next() {
		run := rowRun{line: r.Line(), bare: conversions.Missing() && nulls.Missing(), outcome: attribution.Outcome{
			Conversions: amountOf(r, conversions, "total_conversions"), Value: amountOf(r, value, "total_conversion_value"), End: attribution.NoTime,
		}}
		run.outcome.Weight = run.outcome.Conversions + amountOf(r, nulls, "total_null")
		for rest := plainPath(path.Bytes()); len(rest) > 0; {
			end := bytes.IndexByte(rest, '>')
			if end < 0 {
				end = len(rest)
			}
			if name := bytes.TrimSpace(rest[:end]); len(name) > 0 {
				p.events = append(p.events, rowEvent{time: int64(run.events), channel: p.channels.number(name)})
				run.events++
			}
			rest = rest[min(end+1, len(rest)):]
		}
		p.runs = append(p.runs, run)
		p.readExtras(extras)
	}
}

var arrows = strings.NewReplacer("-->", ">", "->", ">", "=>", ">", "→", ">")

// plainPath respells a list of channels, or a path with arrows, as a > b.
func plainPath(path []byte) []byte {
	var channels []string
	switch {
	case table.IsGap(path):
		return nil
	case path[0] == '[' && json.Unmarshal(bytes.ReplaceAll(path, []byte("'"), []byte(`"`)), &channels) == nil, // as Python prints a list
		path[0] == '[' && json.Unmarshal(path, &channels) == nil:
		return []byte(strings.Join(channels, ">"))
	case bytes.Contains(path, []byte("->")) || bytes.Contains(path, []byte("=>")) || bytes.Contains(path, []byte("→")):
		return []byte(arrows.Replace(string(path)))
	}
	return path
}

func (p *journeyPart) readTouches(r *table.Reader, f *journeyFile, extras []*table.Field) {
	id, when, channel, outcome, value, end := r.Field(f.id), r.Field("time"), r.Field("channel"), r.Field(f.outcome), r.Field("value"), r.Field("end_time")
	repeating := []table.Field{id}
	if f.layout == journeysLayout {
		repeating = append(repeating, outcome, value, end)
	}
	for _, extra := range extras {
		if extra != nil {
			repeating = append(repeating, *extra)
		}
	}
	before := make([][]byte, len(repeating))
	for r.Next() {
		same := len(p.runs) > 0
		for i, field := range repeating {
			if text := field.Bytes(); !bytes.Equal(text, before[i]) {
				same, before[i] = false, append(before[i][:0], text...)
			}
		}
		if !same {
			name := idBytes(r, id, f.id)
			if table.IsGap(name) {
				_ = r.Failf("%s is %s, which stands for no value; such rows would count as one journey", f.id, name)
			}
			p.slots, p.ids = append(p.slots, slotOf(name)), append(p.ids, name...)
			run := rowRun{line: r.Line(), idEnd: len(p.ids), outcome: attribution.Outcome{End: attribution.NoTime}}
			if f.layout == journeysLayout {
				if run.decides = !outcome.Missing(); run.decides && outcome.Bool() {
					run.outcome.Conversions = 1
				}
				if run.outcome.Value = amountOf(r, value, "value"); !end.Missing() {
					run.outcome.End = end.Time().UnixMicro()
				}
			}
			p.runs = append(p.runs, run)
			p.readExtras(extras)
		}
		e := rowEvent{channel: attribution.NoChannel, converts: f.layout == eventsLayout && !outcome.Missing() && outcome.Bool()}
		if !table.IsGap(channel.Bytes()) {
			e.channel = p.channels.number(idBytes(r, channel, "channel"))
		}
		if e.converts {
			p.values = append(p.values, amountOf(r, value, "value"))
		}
		if e.converts || e.channel != attribution.NoChannel {
			e.time = when.Time().UnixMicro()
			p.earliest, p.latest = min(p.earliest, e.time), max(p.latest, e.time)
		}
		p.events = append(p.events, e)
		run := &p.runs[len(p.runs)-1]
		run.events, run.bare = run.events+1, !same && e.channel == attribution.NoChannel && outcome.Missing() && when.Missing()
	}
}

func (p *journeyPart) readExtras(extras []*table.Field) {
	for _, field := range extras {
		cell := extraCell{number: math.NaN()}
		if field != nil && !field.Missing() {
			// A letter alone is a name such as F or N, and no more a truth value than M or S is.
			if x, ok := field.Number(); ok && (x != 0 && x != 1 || !isLetter(field.Bytes())) {
				cell.number = x
			} else {
				cell.text = field.String()
			}
		}
		p.cells = append(p.cells, cell)
	}
}

func isLetter(text []byte) bool { return len(text) == 1 && text[0] > '9' }

// amountOf reads a count or a sum of money. A missing one is 0.
func amountOf(r *table.Reader, f table.Field, name string) float64 {
	const most = 1e15
	amount := orElse(f, table.Field.Amount, 0)
	if amount < 0 || amount > most {
		_ = r.Failf("%s is %g; it must be from 0 to %g", name, amount, most) // the reader keeps it
	}
	return amount
}
