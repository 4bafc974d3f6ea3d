package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/table"
)

const (
	maxRecommendedAds   = 10_000
	maxRecommendedCells = 5_000_000 // segments times ads
	maxDisplays         = 1e15      // in all rows together, so that every sum is exact as a float64
)

// The columns after the user's, in the order of a file without a header.
var (
	membershipColumns = []table.Column{required("segment", "segment_id")}
	summaryColumns    = []table.Column{required("ad", "ad_id"), required("displays", "impressions"), required("clicks")}
)

// openUserTable opens a table whose first column is a user's. Each file takes the --column flags of its
// own columns. The files need not agree on the user's, so each goes by the first of its names that it has.
func (f *recommendFlags) openUserTable(ctx context.Context, path string, others []table.Column) (r *table.Reader, user string, err error) {
	o, err := f.options()
	if err != nil {
		return nil, "", err
	}
	var users []string
	clear(o.Rename)
	for _, pair := range f.columns {
		ours, theirs, _ := strings.Cut(pair, "=")
		named := func(c table.Column) bool { return c.Name == table.NameKey(ours) }
		switch {
		case table.NameKey(ours) == "user":
			users = append(users, theirs)
		case slices.ContainsFunc(others, named):
			o.Rename[ours] = theirs
		case !slices.ContainsFunc(slices.Concat(membershipColumns, summaryColumns), named):
			return nil, "", ad.Errorf(ad.Invalid, "--column %s: %q is not one of the columns to read (user, segment, ad, displays, clicks)", pair, ours)
		}
	}
	users = append(users, "user", "user_id")
	o.Columns = append([]table.Column{required(users[0], users[1:]...)}, others...)
	for _, c := range o.Columns {
		o.Headerless = append(o.Headerless, c.Name)
	}
	r, err = openTable(ctx, path, o)
	return r, users[0], err
}

// A userPart is some rows of a table of users.
type userPart struct {
	users  []idSlot
	labels idList // the segments or ads that the rows name
	rows   []userRow
	text   []byte // the users' ids end to end, unless the rows are counts
	ends   []int
}

func (p *userPart) keep(user []byte) {
	p.users, p.text = append(p.users, slotOf(user)), append(p.text, user...)
	p.ends = append(p.ends, len(p.text))
}

func (p *userPart) user(row int) []byte {
	if row == 0 {
		return p.text[:p.ends[0]]
	}
	return p.text[p.ends[row-1]:p.ends[row]]
}

var spareUserParts = sync.Pool{New: func() any {
	const usualRows = 24 << 10
	return &userPart{users: make([]idSlot, 0, usualRows), rows: make([]userRow, 0, usualRows)}
}}

type userRow struct {
	bandit.Count
	user, label int32 // places in the part's lists; only counts need the user's
	line        int
}

func faultAt(line int, format string, args ...any) error {
	return &table.Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// readUserTable fills parts on all threads, and merges them in the file's order.
func (a *app) readUserTable(ctx context.Context, f *recommendFlags, path string, others []table.Column,
	fill func(p *userPart, r *table.Reader, user table.Field), merge func(*userPart) error,
) error {
	r, user, err := f.openUserTable(ctx, path, others)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // it was only read
	progress, finish := a.progress("reading " + path)
	defer finish()
	return table.InParts(r, a.threads, func(r *table.Reader) *userPart {
		p := spareUserParts.Get().(*userPart)
		*p = userPart{users: p.users[:0], rows: p.rows[:0], text: p.text[:0], ends: p.ends[:0]}
		fill(p, r, r.Field(user))
		return p
	}, func(p *userPart) error {
		defer spareUserParts.Put(p)
		progress(r.Progress())
		return cmp.Or(merge(p), ctx.Err())
	})
}

// An audience is what the two files say.
type audience struct {
	members       idIndex // each user's segment
	segments, ads idList
	users         []int64          // for each segment
	counts        [][]bandit.Count // for each ad: among users without a segment, and then in each segment
	firstLines    []int            // for each ad
	rows          int64
	displays      int64
	strangers     idIndex   // the users who have counts and no segment
	strangerLine  int       // of the first
	listed        []ad.User // the members, only for --campaign
}

func (a *app) readAudience(ctx context.Context, f *recommendFlags) (*audience, error) {
	u := new(audience)
	err := a.readUserTable(ctx, f, f.segments, membershipColumns, func(p *userPart, r *table.Reader, user table.Field) {
		p.readMembers(r, user, f.campaign != "")
	}, func(p *userPart) error { return u.addMembers(p, f.campaign != "") })
	if err == nil {
		err = a.readUserTable(ctx, f, f.summary, summaryColumns, func(p *userPart, r *table.Reader, user table.Field) {
			p.readCounts(r, user)
			u.members.findAll(p.users)
		}, u.addCounts)
	}
	switch {
	case err != nil:
		return nil, err
	case u.rows == 0:
		return nil, ad.Errorf(ad.Invalid, "%s has no rows, so there is no ad to recommend", f.summary)
	case u.strangers.size > 0:
		a.warn("%s: %s %s in no segment of %s, and counted only in the pooled posterior; the first is on line %d.",
			f.summary, count(u.strangers.size, "user"), isOrAre(u.strangers.size), f.segments, u.strangerLine)
	}
	a.warnOfLookalikes(f.segments, "segments", u.segments.ids)
	a.warnOfLookalikes(f.summary, "ads", u.ads.ids)
	return u, nil
}

// warnOfLookalikes names the first two ids that may be one, typed in two ways.
func (a *app) warnOfLookalikes(path, kind string, ids []string) {
	seen := map[string]string{}
	for _, id := range ids {
		key := strings.TrimRight(strings.ToLower(norm.NFKC.String(id)), ".\x00")
		if other, ok := seen[key]; ok {
			a.warn("%s: the %s %+.80q and %+.80q look alike, and are counted apart.", path, kind, other, id)
			return
		}
		seen[key] = id
	}
}

func isOrAre(n int) string {
	if n == 1 {
		return "is"
	}
	return "are"
}

func (p *userPart) readMembers(r *table.Reader, user table.Field, forCampaign bool) {
	for segment := r.Field("segment"); r.Next(); {
		if segment.Null() {
			continue
		}
		id := idBytes(r, user, "user")
		p.keep(id)
		p.rows = append(p.rows, userRow{label: p.labels.number(idBytes(r, segment, "segment")), line: r.Line()})
		if forCampaign {
			check(r, cmp.Or(ad.CheckText("user", string(id), 1, ad.MaxUserID), ad.CheckText("segment", segment.ID(), 1, ad.MaxSegment)))
		}
	}
}

func (u *audience) addMembers(p *userPart, forCampaign bool) error {
	segments := u.segments.numbersOf(&p.labels)
	u.users = append(u.users, make([]int64, len(u.segments.ids)-len(u.users))...)
	u.members.findAll(p.users) // only to fetch their slots into the cache, many at a time
	for i, row := range p.rows {
		segment := segments[row.label]
		switch earlier, added := u.members.add(p.users[i], segment); {
		case earlier != segment:
			return faultAt(row.line, "user %.80q is in segment %.80q here, and in %.80q in an earlier row", p.user(i), u.segments.ids[segment], u.segments.ids[earlier])
		case segment >= maxRecommendedCells:
			return faultAt(row.line, "there are more than %d segments", maxRecommendedCells)
		case added && forCampaign:
			u.listed = append(u.listed, ad.User{ID: string(p.user(i)), Segment: u.segments.ids[segment]})
			fallthrough
		case added:
			u.users[segment]++
		}
	}
	return nil
}

func (p *userPart) readCounts(r *table.Reader, user table.Field) {
	for shown, displays, clicks := r.Field("ad"), r.Field("displays"), r.Field("clicks"); r.Next(); {
		// A user's rows often come together, and then need one look-up.
		if id := slotOf(idBytes(r, user, "user")); len(p.users) == 0 || id != p.users[len(p.users)-1] {
			p.users = append(p.users, id)
		}
		label := p.labels.number(idBytes(r, shown, "ad"))
		c := bandit.Count{Displays: displays.Int(), Clicks: clicks.Int()}
		p.rows = append(p.rows, userRow{c, int32(len(p.users) - 1), label, r.Line()})
		switch {
		case c.Displays < 0:
			_ = r.Failf("displays (%d) is negative", c.Displays)
		case c.Clicks < 0:
			_ = r.Failf("clicks (%d) is negative", c.Clicks)
		case c.Clicks > c.Displays:
			_ = r.Failf("clicks (%d) is more than displays (%d)", c.Clicks, c.Displays)
		}
	}
}

func (u *audience) addCounts(p *userPart) error {
	ads := u.ads.numbersOf(&p.labels)
	for i := range p.rows {
		row := &p.rows[i]
		segment, shown := p.users[row.user].number, int(ads[row.label])
		if shown == len(u.counts) {
			if err := u.addAd(row.line); err != nil {
				return err
			}
		}
		if row.Displays > maxDisplays-u.displays {
			return faultAt(row.line, "with this row's %d, the displays add up to more than %g", row.Displays, maxDisplays)
		}
		if segment == notIndexed {
			u.strangers.add(p.users[row.user], 0)
			u.strangerLine = cmp.Or(u.strangerLine, row.line)
		}
		u.displays += row.Displays
		u.counts[shown][segment+1].Add(row.Count)
	}
	u.rows += int64(len(p.rows))
	return nil
}

func (u *audience) addAd(line int) error {
	switch ads, segments := len(u.counts)+1, len(u.segments.ids); {
	case ads > maxRecommendedAds:
		return faultAt(line, "there are more than %d ads; are the columns in the order user, ad, displays, clicks?", maxRecommendedAds)
	case ads*segments > maxRecommendedCells:
		return faultAt(line, "%d segments with %d ads are more than %d pairs; use fewer segments, or split the ads", segments, ads, maxRecommendedCells)
	}
	u.counts, u.firstLines = append(u.counts, make([]bandit.Count, 1+len(u.segments.ids))), append(u.firstLines, line)
	return nil
}
