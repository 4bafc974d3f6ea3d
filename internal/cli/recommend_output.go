package cli

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/adloop/adloop/internal/table"
)

// segmentsInFull is how many segments are printed ad by ad. With more, each gets one row.
const segmentsInFull = 20

func (a *app) printRecommendation(r *recommendation, f *recommendFlags) error {
	var err error
	switch {
	case f.users != "" && a.json && f.out == "":
		r.Users = slices.AppendSeq([]drawnAd{}, r.drawAll)
	case f.users != "":
		err = a.writeTable(f.out, "", drawnHeadings, r.writeDraws)
	case f.out != "":
		err = a.writeTable(f.out, "", posteriorHeadings, r.writePosteriors)
	}
	if printed := f.out == "-" || f.users != "" && f.out == "" && !a.json; err != nil || printed {
		if err == nil && r.Campaign != nil {
			a.warn("%s", r.Campaign)
		}
		return err
	}
	return a.print(r, r.show)
}

var drawnHeadings = []table.Heading{{Name: "user"}, {Name: "segment"}, {Name: "posterior"}, {Name: "ad"}, {Name: "propensity", Kind: table.Real}}

func (r *recommendation) writeDraws(out *table.Writer) error {
	for d := range r.drawAll {
		if out.Text(d.User); d.Segment == nil {
			out.Null()
		} else {
			out.Text(*d.Segment)
		}
		out.Text(d.Posterior)
		out.Text(d.Ad)
		out.Float(d.Propensity)
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

var posteriorHeadings = []table.Heading{
	{Name: "segment"}, {Name: "ad"}, {Name: "displays", Kind: table.Integer}, {Name: "clicks", Kind: table.Integer},
	{Name: "alpha", Kind: table.Real}, {Name: "beta", Kind: table.Real}, {Name: "mean", Kind: table.Real},
	{Name: "low", Kind: table.Real}, {Name: "high", Kind: table.Real}, {Name: "p_best", Kind: table.Real},
}

func (r *recommendation) writePosteriors(out *table.Writer) error {
	for _, segment := range r.Segments {
		for _, p := range segment.Ads {
			out.Text(segment.Segment)
			out.Text(p.Ad)
			out.Int(p.Displays)
			out.Int(p.Clicks)
			for _, value := range []float64{p.Alpha, p.Beta, p.Mean, p.Low, p.High, p.PBest} {
				out.Float(value)
			}
			if err := out.EndRow(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *recommendation) show(s sheet) {
	rows := func(rows [][]string) {
		for _, row := range rows {
			s.texts(row)
		}
	}
	inFull := func(segment *segmentPosteriors) {
		s.line("%s. %s", segment.title(), segment.verdict())
		rows(segment.adRows())
	}
	switch {
	case r.drawnAd != nil:
		s.line("%s", r.sentence())
		s.row()
		inFull(r.from)
	case len(r.Segments) == 1 && r.Unsegmented == 0:
		inFull(&r.Segments[0])
	case len(r.Segments) <= segmentsInFull:
		for i := range r.Segments {
			inFull(&r.Segments[i])
			s.row()
		}
		inFull(&r.Pooled)
	default:
		rows(bestAdRows(r.Segments))
		s.row()
		inFull(&r.Pooled)
		s.row()
		s.line("--out FILE and --json have every ad of every segment.")
	}
	if r.Campaign != nil {
		s.row()
		s.row(r.Campaign)
	}
}

func (d *drawnAd) sentence() string {
	if d.Segment == nil {
		return fmt.Sprintf("User %s is in no segment, so gets the pooled posterior: show ad %s (propensity %.4g).", d.User, d.Ad, d.Propensity)
	}
	return fmt.Sprintf("User %s is in segment %s: show ad %s (propensity %.4g).", d.User, *d.Segment, d.Ad, d.Propensity)
}

func (s *segmentPosteriors) title() string {
	if s.Segment == "" {
		return "All users pooled, " + count(s.Users, "user")
	}
	return fmt.Sprintf("Segment %s, %s", s.Segment, count(s.Users, "user"))
}

func (s *segmentPosteriors) verdict() string {
	verdict := fmt.Sprintf("Ad %s is best with probability %s.", s.BestAd, percent(s.best.PBest, 1))
	if s.best.Displays == 0 {
		verdict += " It was never displayed here, so that rests on the prior alone."
	}
	return verdict
}

var posteriorTitles = []string{"displays", "clicks", "click rate", "95% interval", "P(best)"}

func (p *adPosterior) cells() []string {
	digits := 2
	for rate := p.Mean; rate < 0.001 && digits < 8; rate *= 10 {
		digits++
	}
	return []string{
		p.Ad, strconv.FormatInt(p.Displays, 10), strconv.FormatInt(p.Clicks, 10),
		percent(p.Mean, digits), percent(p.Low, digits) + " to " + percent(p.High, digits), percent(p.PBest, 1),
	}
}

// adRows returns a header, and a row for each ad.
func (s *segmentPosteriors) adRows() [][]string {
	rows := [][]string{append([]string{"ad"}, posteriorTitles...)}
	for i := range s.Ads {
		rows = append(rows, s.Ads[i].cells())
	}
	return rows
}

// bestAdRows returns a header, and a row for each segment.
func bestAdRows(segments []segmentPosteriors) [][]string {
	rows := [][]string{append([]string{"segment", "users", "best ad"}, posteriorTitles...)}
	for _, s := range segments {
		rows = append(rows, append([]string{s.Segment, strconv.FormatInt(s.Users, 10)}, s.best.cells()...))
	}
	return rows
}
