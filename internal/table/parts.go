package table

import (
	"bytes"
	"errors"
	"io"
)

const (
	// mostPartsAtOnce bounds the memory. One goroutine cuts the parts, and could not feed more.
	mostPartsAtOnce = 32
	// partRows is the size of a part of Parquet or of a JSON array.
	partRows = 16 << 10
)

// InParts reads the remaining rows in parts, on several threads except for JSON arrays and nested Parquet.
// It calls read with a Reader of each part, which read must read to its end with fields of that Reader, and
// then merge with the results, one at a time and in the file's order. The parts do not depend on the number
// of threads. It returns the file's first fault, just as Next would have found it, or merge's error. Times in
// a stream are the exception: the order of day and month that one part shows is not passed on to the others.
func InParts[T any](r *Reader, threads int, read func(part *Reader) T, merge func(T) error) error {
	if r.json != nil && !r.json.inLines || r.parquet != nil && !r.parquet.isFlat() {
		defer func() { r.rationed = false }()
		for r.rationed, r.ration = true, 0; r.ration == 0 && r.err == nil; {
			r.ration = partRows
			if result := read(r); r.err == nil {
				_ = r.fail(merge(result))
			}
		}
		return r.err
	}
	type job struct {
		part   *Reader
		result chan T
	}
	var running []job
	var cutErr error
	for r.onRow = false; len(running) > 0 || cutErr == nil && r.err == nil; {
		var next job
		if len(running) < min(4*max(threads, 1), mostPartsAtOnce) && cutErr == nil && r.err == nil {
			next = job{r.newPart(), make(chan T, 1)}
		} else {
			next, running = running[0], running[1:]
			if result := <-next.result; r.err == nil && r.fail(next.part.err) == nil {
				if r.csv != nil {
					r.csv.totals.follow(next.part.csv.totals)
				}
				_ = r.fail(merge(result))
			}
		}
		if cutErr == nil && r.err == nil {
			if cutErr = r.cutInto(next.part, len(running)); cutErr == nil {
				running = append(running, next)
				go func() { next.result <- read(next.part) }()
			}
		}
	}
	if !errors.Is(cutErr, io.EOF) {
		_ = r.fail(cutErr)
	} else if r.csv != nil {
		_ = r.fail(r.csv.totals.fault())
	}
	return r.err
}

// newPart returns a Reader with the columns of r and no rows yet.
func (r *Reader) newPart() *Reader {
	part := &Reader{
		name: r.name, input: &input{}, header: r.header, again: r.again,
		columns: make(map[string]*column, len(r.columns)), renamed: r.renamed, dateOrder: r.dateOrder,
	}
	switch s := r.csv; {
	case s != nil:
		part.csv = &csvSource{csvScanner: csvScanner{dialect: s.dialect, text: &window{}}, layout: s.layout, head: s.head, decimal: s.decimal, isPart: true}
		part.source, part.csv.totals = part.csv, s.totals.afresh()
	case r.json != nil:
		part.json = r.json.newPart()
		part.source = part.json
	default:
		part.parquet = r.parquet.newPart(part.fail)
		part.source = part.parquet
	}
	for key, c := range r.columns {
		own := *c
		own.reader, part.columns[key] = part, &own
	}
	return part
}

func (r *Reader) cutInto(part *Reader, running int) error {
	if r.csv != nil {
		return r.csv.cutInto(part.csv)
	} else if r.json != nil {
		return r.json.cutInto(part.json)
	}
	return r.parquet.cutInto(part.parquet, running)
}

// cutInto moves the whole records in hand to part, or returns io.EOF.
func (s *csvSource) cutInto(part *csvSource) error {
	for {
		text := wholeLines(s.text, s.newline)
		if bytes.IndexByte(text, '"') >= 0 {
			size, err := s.wholeRecords()
			if size == 0 && !errors.Is(err, errShort) {
				return err
			}
			text = s.text.rest()[:size]
		}
		if len(text) > 0 {
			part.text.hold(text, s.text.line)
			part.totals = part.totals.afresh()
			s.text.start += len(text)
			s.text.line += bytes.Count(text, []byte{s.newline})
			return nil
		}
		if err := s.text.more(); err != nil {
			return err
		}
	}
}

// wholeRecords returns the size of the records in hand, whose quotes may hold line ends, and what stopped them.
func (s *csvSource) wholeRecords() (size int, err error) {
	text := *s.text
	scanner := csvScanner{dialect: s.dialect, text: &text, readOnly: true}
	for err == nil {
		err = scanner.record()
	}
	return text.start - s.text.start, err
}
