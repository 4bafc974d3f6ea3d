// Command synth writes synthetic click logs with the 24 columns of the
// Avazu training file and a known click probability for every row.
//
//	go run ./bench/ctr/synth -rows 1000000 -seed 1 > train.csv
//
// Rows cover ten days in order, a tenth of the rows each, so the last 10% of
// the file is the last day. The log loss and AUC of the true probabilities on
// that day go to standard error as JSON: no model can expect to beat them.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"sort"
	"strconv"
)

const header = "id,click,hour,C1,banner_pos,site_id,site_domain,site_category," +
	"app_id,app_domain,app_category,device_id,device_ip,device_model," +
	"device_type,device_conn_type,C14,C15,C16,C17,C18,C19,C20,C21\n"

const (
	days      = 10
	clickRate = 0.17
	rank      = 4 // dimension of the latent vectors behind the interactions
	nSites    = 4700
	nApps     = 8500
	nModels   = 8200
	nCampaign = 430
)

// mix is a bijection on 64-bit words, so mixing a counter gives unique ids.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

type rng struct{ state uint64 }

func (r *rng) next() uint64   { r.state += 0x9e3779b97f4a7c15; return mix(r.state) }
func (r *rng) unit() float64  { return float64(r.next()>>11) / (1 << 53) }
func (r *rng) intn(n int) int { return int(r.next() % uint64(n)) }

// norm is close to a standard normal draw: a scaled sum of four uniforms.
func (r *rng) norm() float64 {
	return (r.unit() + r.unit() + r.unit() + r.unit() - 2) * math.Sqrt(3)
}

func (r *rng) token() string { return fmt.Sprintf("%08x", uint32(r.next())) }

// table draws indexes in proportion to weights; it holds their running sums.
type table []float64

func weighted(w ...float64) table {
	t, sum := make(table, len(w)), 0.0
	for i, v := range w {
		sum += v
		t[i] = sum
	}
	return t
}

func zipf(n int, s float64) table { return flatZipf(n, s, 1) }

// flatZipf counts ranks from first, which flattens the head.
func flatZipf(n int, s float64, first int) table {
	w := make([]float64, n)
	for i := range w {
		w[i] = math.Pow(float64(i+first), -s)
	}
	return weighted(w...)
}

func (t table) draw(r *rng) int {
	u := r.unit() * t[len(t)-1]
	return sort.Search(len(t)-1, func(i int) bool { return t[i] > u })
}

// level is one value of a column: its text, main effect and latent vector.
type level struct {
	text   string
	effect float64
	vec    [rank]float64
}

func newLevel(r *rng, text string, sd float64) *level {
	l := &level{text: text, effect: sd * r.norm()}
	for k := range l.vec {
		l.vec[k] = r.norm()
	}
	return l
}

// dot is the interaction of two values, with unit variance.
func dot(a, b *level) (s float64) {
	for k := range a.vec {
		s += a.vec[k] * b.vec[k]
	}
	return s / math.Sqrt(rank)
}

type column struct {
	levels []*level
	freq   table
}

func (c column) draw(r *rng) *level { return c.levels[c.freq.draw(r)] }

func newColumn(r *rng, freq table, sd float64, text func(int) string) column {
	c := column{freq: freq}
	for i := range freq {
		c.levels = append(c.levels, newLevel(r, text(i), sd))
	}
	return c
}

type publisher struct {
	id, category, position *level
	domains                column
}

type campaign struct {
	id, size, c18, c19, c21 *level
	creatives               column
}

type world struct {
	salt                       uint64
	users                      float64
	sites, apps                []publisher
	siteFreq, appFreq          table
	campaigns                  []campaign
	live                       [days]table // campaigns start and stop
	dayEffect                  [days]float64
	hours                      [24]*level
	c1, pos, models, conn, c20 column
}

var deviceType = map[string]string{
	"1005": "1", "1002": "0", "1010": "4", "1012": "1", "1007": "1", "1001": "1", "1008": "5",
}

func newWorld(seed uint64, rows int) *world {
	r := &rng{mix(seed ^ 0x776f726c64)}
	token := func(int) string { return r.token() }
	from := func(base, step int) func(int) string {
		return func(i int) string { return strconv.Itoa(base + step*i) }
	}
	list := func(v ...string) func(int) string { return func(i int) string { return v[i] } }

	w := &world{salt: r.next(), users: math.Max(1e6, float64(rows)/4)}
	w.c1 = newColumn(r, weighted(918, 55, 22, 3, 1, .5, .5), .1,
		list("1005", "1002", "1010", "1012", "1007", "1001", "1008"))
	w.pos = newColumn(r, weighted(720, 275, 2, 1, 1, .5, .5), .1, list("0", "1", "7", "2", "4", "5", "3"))
	w.conn = newColumn(r, weighted(863, 82, 54, 1), .2, list("0", "2", "3", "5"))
	w.models = newColumn(r, flatZipf(nModels, 1.35, 6), .2, token)
	w.c20 = newColumn(r, zipf(172, 1.6), .1, from(100000, 1))
	w.c20.levels[0].text = "-1"
	for h := range w.hours {
		w.hours[h] = newLevel(r, "", .04)
	}

	publishers := func(n int, categories column, domains func() column) []publisher {
		p := make([]publisher, n)
		for i := range p {
			p[i] = publisher{newLevel(r, r.token(), .6), categories.draw(r), w.pos.draw(r), domains()}
		}
		return p
	}
	w.sites = publishers(nSites, newColumn(r, zipf(26, 1.6), .25, token), func() column {
		return newColumn(r, zipf(1+r.intn(2), 3), .1, token)
	})
	appDomains := newColumn(r, zipf(560, 1.4), .1, token)
	w.apps = publishers(nApps, newColumn(r, zipf(36, 1.6), .25, token), func() column {
		return column{[]*level{appDomains.draw(r)}, weighted(1)}
	})
	w.siteFreq, w.appFreq = flatZipf(nSites, 1.5, 2), flatZipf(nApps, 1.45, 2)

	sizes := newColumn(r, weighted(930, 45, 14, 7, 2, 1, .5, .5), .3,
		list("320,50", "300,250", "300,50", "216,36", "728,90", "320,480", "480,320", "1024,768"))
	c18 := newColumn(r, weighted(42, 34, 17, 7), .25, list("0", "3", "2", "1"))
	c19 := newColumn(r, zipf(68, 1.2), .1, from(35, 4))
	c21 := newColumn(r, zipf(60, 1), .2, from(13, 4))
	var live [days][nCampaign]float64
	nextCreative := 15000
	for i := 0; i < nCampaign; i++ {
		n := 1 + r.intn(11)
		w.campaigns = append(w.campaigns, campaign{
			newLevel(r, strconv.Itoa(1700+i), .3), sizes.draw(r), c18.draw(r), c19.draw(r), c21.draw(r),
			newColumn(r, zipf(n, .8), .12, from(nextCreative, 1)),
		})
		nextCreative += n
		first := r.intn(days+5) - 5
		last := first + 4 + r.intn(10)
		for d := range live {
			if d >= first && d <= last {
				live[d][i] = math.Pow(float64(i+3), -.9)
			}
		}
	}
	for d := range live {
		w.live[d], w.dayEffect[d] = weighted(live[d][:]...), .04*r.norm()
	}
	return w
}

func appendHex(b []byte, v uint64) []byte {
	for shift := 28; shift >= 0; shift -= 4 {
		b = append(b, "0123456789abcdef"[v>>shift&15])
	}
	return append(b, ',')
}

func appendFields(b []byte, fields ...string) []byte {
	for _, f := range fields {
		b = append(append(b, f...), ',')
	}
	return b
}

// impression appends the columns C1 to C21 and returns the row's log odds,
// less the intercept.
func (w *world) impression(r *rng, day, hour int, b []byte) ([]byte, float64) {
	// A user's traits come from a stream of their own, so they stay the same
	// on every visit without being stored.
	u := &rng{mix(w.salt + uint64(w.users*math.Pow(r.unit(), 3)))}
	ip, device, userEffect := u.next(), u.next(), .3*u.norm()
	model, c1, hasDeviceID := w.models.draw(u), w.c1.draw(u), u.unit() < .45

	inApp := r.unit() < .36
	pub := &w.sites[w.siteFreq.draw(r)]
	if inApp {
		pub = &w.apps[w.appFreq.draw(r)]
	}
	domain, pos := pub.domains.draw(r), pub.position
	if r.unit() < .15 {
		pos = w.pos.draw(r)
	}
	c := &w.campaigns[w.live[day].draw(r)]
	creative, conn, c20 := c.creatives.draw(r), w.conn.draw(r), w.c20.draw(r)

	z := userEffect + w.dayEffect[day]
	for _, l := range [...]*level{w.hours[hour], c1, pos, pub.id, domain, pub.category,
		model, conn, creative, c.size, c.id, c.c18, c.c19, c20, c.c21} {
		z += l.effect
	}
	z += .55*dot(pub.id, c.id) + .3*dot(pub.category, c.c21) + .25*dot(model, c.c18) +
		.2*dot(pub.id, model) + .2*dot(pos, c.c19) + .15*dot(w.hours[hour], pub.category)

	// As in the real file, fixed tokens stand for "no site", "no app" and
	// "no device id".
	b = appendFields(b, c1.text, pos.text)
	if inApp {
		z -= .4
		b = appendFields(b, "85f751fd", "c4e18dd6", "50e219e0", pub.id.text, domain.text, pub.category.text)
	} else {
		b = appendFields(b, pub.id.text, domain.text, pub.category.text, "ecad2386", "7801e8d9", "07d7df22")
	}
	if !inApp || !hasDeviceID {
		device = 0xa99f214a
	}
	b = appendHex(appendHex(b, device), ip)
	b = appendFields(b, model.text, deviceType[c1.text], conn.text, creative.text,
		c.size.text, c.id.text, c.c18.text, c.c19.text, c20.text, c.c21.text)
	b[len(b)-1] = '\n'
	return b, z
}

func sigmoid(z float64) float64 { return 1 / (1 + math.Exp(-z)) }

// intercept finds, on a pilot sample, the offset that gives clickRate.
func (w *world) intercept() float64 {
	r, z := &rng{mix(w.salt)}, make([]float64, 50000)
	buf := make([]byte, 0, 256)
	for i := range z {
		_, z[i] = w.impression(r, i%days, r.intn(24), buf)
	}
	lo, hi := -10.0, 10.0
	for hi-lo > 1e-5 {
		mid, sum := (lo+hi)/2, 0.0
		for _, v := range z {
			sum += sigmoid(v + mid)
		}
		if sum > clickRate*float64(len(z)) {
			hi = mid
		} else {
			lo = mid
		}
	}
	return lo
}

// score gives log loss and AUC from the probabilities of the rows without
// (p[0]) and with (p[1]) a click. Ties count a half.
func score(p [2][]float64) (logLoss, auc float64) {
	sort.Float64s(p[0])
	for _, v := range p[0] {
		logLoss -= math.Log(1 - v)
	}
	for _, v := range p[1] {
		logLoss -= math.Log(v)
		auc += float64(sort.SearchFloat64s(p[0], v)+sort.SearchFloat64s(p[0], math.Nextafter(v, 2))) / 2
	}
	n0, n1 := float64(len(p[0])), float64(len(p[1]))
	return logLoss / (n0 + n1), auc / math.Max(1, n0*n1)
}

func run(rows int, seed uint64) error {
	if rows < days {
		return fmt.Errorf("-rows must be at least %d", days)
	}
	w := newWorld(seed, rows)
	bias, r := w.intercept(), &rng{mix(seed ^ 0x726f7773)}
	out := bufio.NewWriterSize(os.Stdout, 1<<20)
	_, _ = out.WriteString(header) // an error here comes back from the next write
	var lastDay [2][]float64
	var line, rest []byte
	clicks := 0
	for i := 0; i < rows; i++ {
		slot := int(int64(i) * days * 24 / int64(rows))
		day, hour := slot/24, slot%24
		var z float64
		rest, z = w.impression(r, day, hour, rest[:0])
		p, click := sigmoid(z+bias), 0
		if r.unit() < p {
			click = 1
		}
		clicks += click
		if day == days-1 {
			lastDay[click] = append(lastDay[click], p)
		}
		line = strconv.AppendUint(line[:0], mix(uint64(i)+^w.salt), 10)
		line = append(line, ',', byte('0'+click), ',')
		line = strconv.AppendInt(line, int64(14102100+100*day+hour), 10)
		line = append(append(line, ','), rest...)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	logLoss, auc := score(lastDay)
	round := func(v float64) float64 { return math.Round(v*1e6) / 1e6 }
	return json.NewEncoder(os.Stderr).Encode(map[string]any{
		"rows": rows, "seed": seed, "click_rate": round(float64(clicks) / float64(rows)),
		"last_day_rows": len(lastDay[0]) + len(lastDay[1]), "last_day_clicks": len(lastDay[1]),
		"bayes_log_loss": round(logLoss), "bayes_auc": round(auc),
	})
}

func main() {
	rows := flag.Int("rows", 100000, "number of rows")
	seed := flag.Uint64("seed", 1, "seed for both the true model and the rows")
	flag.Parse()
	if err := run(*rows, *seed); err != nil {
		fmt.Fprintln(os.Stderr, "synth:", err)
		os.Exit(1)
	}
}
