package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

var journeyColumns = []table.Column{
	optional("journey_id"), optional("user_id", "customer_id", "user_pseudo_id", "visitor_id", "cookie", "user"),
	optional("time", "timestamp", "event_timestamp", "event_time", "touch_time", "datetime", "date"), optional("channel"),
	optional("converted"), optional("conversion"), optional("value", "conversion_value", "revenue"), optional("end_time"),
	optional("path"), optional("total_conversions", "conversions"),
	optional("total_conversion_value", "conversion_value", "value"), optional("total_null", "total_nulls", "nulls", "non_conversions"),
}

type journeyLayout int

const (
	journeysLayout journeyLayout = iota
	eventsLayout
	pathsLayout
)

// A journeyFile reads any of the three layouts into a Builder.
type journeyFile struct {
	layout      journeyLayout
	id, outcome string // the columns that hold them
	extras      []*extraColumn

	builder       attribution.Builder
	index         idIndex
	ids           []byte
	idEnds        []int
	decided       []bool // by journey: a row has given its outcome
	paths, events int32  // read so far
	earliest      int64
	latest        int64

	// Rows with only an id or a path: how many there are, how many of them end the file, and where those start.
	bare, bareAtEnd, bareLine int

	// Of an event log, by customer: how many rows there are, and how many are conversions.
	rows [][2]int32
}

// An extraColumn may become a control.
type extraColumn struct {
	*attribution.Column
	name   string
	varies atomic.Bool // so the parts need read it no more
}

func (a *app) readJourneys(ctx context.Context, path string, flags *tableFlags, controls []string) (journeySource, error) {
	r, err := flags.open(ctx, path, journeyColumns...)
	if err != nil {
		return journeySource{}, err
	}
	defer r.Close() //nolint:errcheck // it was only read
	if path == "-" {
		path = "stdin"
	}
	file := &journeyFile{earliest: math.MaxInt64, latest: math.MinInt64}
	used, err := file.findLayout(r, flags)
	if err == nil {
		err = file.findExtras(r, used, controls)
	}
	if err != nil {
		return journeySource{}, ad.Errorf(ad.Invalid, "%s: %v", path, err)
	}
	progress, finish := a.progress("reading")
	defer finish()
	err = table.InParts(r, a.threads, file.readPart, func(part *journeyPart) error {
		file.builder.Progress = r.Progress()
		progress(r.Progress())
		return cmp.Or(ctx.Err(), file.merge(part))
	})
	if err == nil && !flags.renames("conversion") && file.usersRepeatingOutcome() >= fewUsers {
		err = ad.Errorf(ad.Invalid, "%s: every row of a user who converted is marked as a conversion. If the column only repeats the user's outcome, "+
			"pass --column converted=conversion; if each such row is a conversion of its own, pass --column conversion=conversion", path)
	}
	if err == nil && 0 < file.bare && file.bare == file.bareAtEnd && file.bare <= fewNotes {
		err = ad.Errorf(ad.Invalid, "%s:%d: the row has only a name, so it could be a note below the table; "+
			"remove it, or give it an outcome", path, file.bareLine)
	}
	return file.source(path), err
}

const (
	fewUsers = 5  // may convert on every visit by chance
	fewNotes = 10 // more bare rows than this are people who saw no ad
)

func (f *journeyFile) countBare(run *rowRun) {
	if !run.bare {
		f.bareAtEnd = 0
		return
	}
	if f.bareAtEnd == 0 {
		f.bareLine = run.line
	}
	f.bare, f.bareAtEnd = f.bare+1, f.bareAtEnd+1
}

// usersRepeatingOutcome counts an event log's users with several conversions and no other row, unless some user has rows of both kinds.
func (f *journeyFile) usersRepeatingOutcome() (users int) {
	for _, n := range f.rows {
		if rows, conversions := n[0], n[1]; 0 < conversions && conversions < rows {
			return 0
		} else if conversions > 1 {
			users++
		}
	}
	return users
}

// findLayout returns the columns that the file's layout reads.
func (f *journeyFile) findLayout(r *table.Reader, flags *tableFlags) (used []string, err error) {
	either := func(a, b string) string {
		if flags.renames(b) || r.Has(b) && !r.Has(a) {
			return b
		}
		return a
	}
	f.id, f.outcome = either("journey_id", "user_id"), either("converted", "conversion")
	if f.id == "user_id" {
		f.outcome = either("conversion", "converted")
	}
	needed, others := []string{f.id, "time", "channel", f.outcome}, []string{"value", "end_time"}
	switch {
	case !r.Has("channel") && (r.Has("path") || r.Has("total_conversions")):
		f.layout, needed, others = pathsLayout, []string{"path", "total_conversions"}, []string{"total_conversion_value", "total_null"}
	case f.id == "user_id" && f.outcome == "conversion":
		f.layout, others = eventsLayout, []string{"value"}
	}
	if i := slices.IndexFunc(needed, func(name string) bool { return !r.Has(name) }); i >= 0 {
		return nil, fmt.Errorf("no column %q; found %.400q; if it has another name, pass --column %s=NAME. The layouts are "+
			"journey_id,time,channel,converted and user_id,time,channel,conversion and path,total_conversions", needed[i], r.Titles(), needed[i])
	}
	return append(needed, others...), nil
}

// codeName matches the columns whose numbers are names.
var codeName = regexp.MustCompile(`(^|_)(id|code|zip|postcode)$`)

func (f *journeyFile) findExtras(r *table.Reader, used, controls []string) error {
	var extras []string
	names := r.Names()
	for i, title := range r.Titles() {
		if !slices.ContainsFunc(used, func(name string) bool { return r.Has(name) && r.Field(name).Title() == title }) {
			extras = append(extras, names[i])
		}
	}
	chosen := extras
	if controls != nil {
		chosen = nil
	}
	for _, wanted := range controls {
		i := slices.IndexFunc(extras, func(name string) bool { return table.NameKey(name) == table.NameKey(wanted) })
		if i < 0 {
			return fmt.Errorf("there is no column for the control %q; the columns that could be controls are %.400q", wanted, extras)
		} else if !slices.Contains(chosen, wanted) {
			chosen = append(chosen, wanted)
		}
	}
	for _, name := range slices.Sorted(slices.Values(chosen)) {
		column := f.builder.Column(name)
		column.Trusted, column.Categorical = controls != nil, codeName.MatchString(name)
		f.extras = append(f.extras, &extraColumn{Column: column, name: name})
	}
	return nil
}

// merge adds a part's rows to the builder.
func (f *journeyFile) merge(part *journeyPart) error {
	channels := make([]int32, len(part.channels.ids)+1)
	channels[0] = attribution.NoChannel
	for i, name := range part.channels.ids {
		channels[i+1] = f.builder.Channel(name)
	}
	f.earliest, f.latest = min(f.earliest, part.earliest), max(f.latest, part.latest)
	f.index.findAll(part.slots)
	events, values, idStart := part.events, part.values, 0
	for i := range part.runs {
		run, customer := &part.runs[i], f.paths
		if f.countBare(run); f.layout == pathsLayout {
			f.paths++
		} else {
			customer, idStart = f.customer(part.slots[i], part.ids[idStart:run.idEnd]), run.idEnd
		}
		conversions := int32(0)
		for _, e := range events[:run.events] {
			if e.converts {
				f.builder.Convert(customer, channels[e.channel+1], e.time, values[0])
				values, conversions = values[1:], conversions+1
			} else {
				f.builder.Touch(customer, channels[e.channel+1], e.time)
			}
		}
		for k, c := range f.extras {
			if f.layout == eventsLayout {
				c.From(f.events)
			}
			if cell := part.cells[i*len(f.extras)+k]; cell.text != "" {
				c.SetText(customer, cell.text)
			} else {
				c.SetNumber(customer, cell.number)
			}
		}
		events, f.events = events[run.events:], f.events+int32(run.events)
		switch f.layout {
		case eventsLayout:
			f.rows[customer] = [2]int32{f.rows[customer][0] + int32(run.events), f.rows[customer][1] + conversions}
		case pathsLayout:
			f.builder.Outcome(customer, run.outcome)
		case journeysLayout:
			if err := f.decide(customer, run); err != nil {
				return err
			}
		}
	}
	for _, c := range f.extras {
		c.varies.Store(c.Varies())
	}
	spareJourneyParts.Put(part)
	return nil
}

func (f *journeyFile) customer(slot idSlot, id []byte) int32 {
	if slot.number != notIndexed {
		return slot.number
	}
	customer, added := f.index.add(slot, int32(len(f.idEnds)))
	if added {
		f.ids = append(f.ids, id...)
		if f.idEnds = append(f.idEnds, len(f.ids)); f.layout == eventsLayout {
			f.rows = append(f.rows, [2]int32{})
		} else {
			f.decided = append(f.decided, false)
		}
	}
	return customer
}

// decide joins what some rows say of their journey's outcome with what earlier ones said. An empty cell says nothing.
func (f *journeyFile) decide(customer int32, run *rowRun) error {
	known, o, differs := f.builder.OutcomeOf(customer), run.outcome, ""
	switch {
	case run.decides && f.decided[customer] && o.Conversions != known.Conversions:
		differs = f.outcome
	case o.Value != 0 && known.Value != 0 && o.Value != known.Value:
		differs = "value"
	case o.End != attribution.NoTime && known.End != attribution.NoTime && o.End != known.End:
		differs = "end_time"
	}
	if differs != "" {
		return &table.Error{Line: run.line, Message: fmt.Sprintf("%s differs from an earlier row of journey %.60q, but must repeat on each. If the rows are "+
			"events, and each conversion closes a journey, name the columns user_id and conversion, or map them with --column",
			differs, idAt(f.ids, f.idEnds, customer))}
	}
	f.decided[customer] = f.decided[customer] || run.decides
	f.builder.Outcome(customer, attribution.Outcome{
		Weight: 1, Conversions: max(o.Conversions, known.Conversions), Value: max(o.Value, known.Value), End: max(o.End, known.End),
	})
	return nil
}

func idAt(ids []byte, ends []int, customer int32) string {
	if customer == 0 {
		return string(ids[:ends[0]])
	}
	return string(ids[ends[customer-1]:ends[customer]])
}

// source hands the builder over, and lets go of all that only reading needed.
func (f *journeyFile) source(name string) journeySource {
	ids, ends, builder := f.ids, f.idEnds, f.builder
	s := journeySource{name: name, builder: &builder, customerID: func(customer int32) string { return idAt(ids, ends, customer) }}
	const fewSeconds = 10_000e6 // times below this are steps or days, not Unix seconds
	if f.layout == pathsLayout {
		s.untimed, s.customerID = true, func(row int32) string { return strconv.Itoa(int(row) + 1) }
	} else if s.untimed = f.earliest >= 0 && f.latest < fewSeconds; s.untimed {
		s.notes = append(s.notes, "The times are small numbers, so they are taken to give only the order of touches.")
	}
	if users := f.usersRepeatingOutcome(); 0 < users && users < fewUsers {
		s.notes = append(s.notes, "Every row of a user who converted is a conversion of its own. If the column only repeats "+
			"the user's outcome, pass --column converted=conversion.")
	}
	return s
}
