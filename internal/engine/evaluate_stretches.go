package engine

import (
	"cmp"

	"github.com/adloop/adloop/ope"
)

// mostStretches sets how near to the middle of the log its later half starts.
const mostStretches = 32

// stretches sums up a log of unknown length in a few parts with equal numbers of rows.
type stretches struct {
	options      ope.Options
	parts        []ope.Accumulator
	length, room int // rows in a full part, and those that the last one still takes
}

func (s *stretches) add(row ope.Row) (err error) {
	if s.room == 0 && len(s.parts) == mostStretches {
		for i := range mostStretches / 2 {
			s.parts[i] = s.parts[2*i]
			err = cmp.Or(err, s.parts[i].Merge(&s.parts[2*i+1]))
		}
		s.parts, s.length = s.parts[:mostStretches/2], 2*s.length
	}
	if s.room == 0 {
		s.parts, s.room = append(s.parts, ope.Accumulator{Options: s.options}), s.length
	}
	s.room--
	return cmp.Or(err, s.parts[len(s.parts)-1].Add(row))
}

// from returns the result of the parts from one on.
func (s *stretches) from(first int) (_ ope.Result, err error) {
	all := ope.Accumulator{Options: s.options}
	for i := first; i < len(s.parts); i++ {
		err = cmp.Or(err, all.Merge(&s.parts[i]))
	}
	return all.Result(), err
}
