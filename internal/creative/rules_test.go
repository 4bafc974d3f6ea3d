package creative

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/adloop/adloop/internal/ad"
)

var northwind = Rules{
	Brand: "Northwind",
	Brief: "Trail shoes, plain-spoken. They weigh 240g and are waterproof. Our site is northwind.example.",
	Avoid: []string{"injury", "Road Runner", "gun", "café", "💀", " "},
}

func draft(anchor, edited string) Draft {
	a := ad.Anchor{Text: anchor, CTA: "Shop now", Layout: "card"}
	d := Draft{Anchor: a, Creative: a.Creative()}
	d.Text = edited
	return d
}

var honestEdits = map[string][]string{
	"Shoes for {topic|every trail}": {
		"Shoes for marathon training", "Shoes for the Scottish Highlands", "Shoes for children's after-school sports clubs",
		"Waterproof shoes for wet autumn walks", "240g shoes for long climbs", "Northwind shoes for São Paulo", "Shoes for Burgundy",
		"Shoes for every trail, even the muddy ones", "Shoes for what you’ve begun", "Shoes for U.S. national parks", "Shoes for one more hill",
		"Shoes for a personal best", "Shoes for sub-zero mornings",
	},
	"Love {topic|running}?": {"Love long-distance cross-country ski races?", "Love New York City marathons?"},
	"Light shoes that grip on wet rock.": {
		"Light shoes that grip on wet roots.", "Planning a trip to the Alps? Light shoes that grip on wet rock.",
		"Grip on wet rock — in light shoes.", "Light shoes that grip when the rain won't stop.", "Light shoes that grip... even on wet rock",
		"Light, quiet shoes that grip on wet rock & mud.", "Light shoes that grip on wet rock. See northwind.example.",
		"“Light shoes” that grip on wet rock (and moss).",
	},
	"Free delivery on orders over $50.": {
		"Free delivery on garden orders over $50.", "Moving house? Free delivery on orders over $50.", "Orders over $50 come with free delivery.",
	},
	"Get a free survey":              {"Get a free roof survey", "Some free time? Get a free survey", "Selling your house in the spring? Get a free survey for it"},
	"Save up to 20% on winter tyres": {"Snow ahead? Save up to 20% on winter tyres", "Save up to 20% on tyres for icy roads"},
	"Try it free for 30 days":        {"New to budgeting? Try it free for 30 days", "Try it free today, for 30 days", "Try it free with a 30-day trial"},
	"The best coffee beans, roasted to order": {
		"The best coffee beans for cold brew, roasted to order", "Roasted to order: the best beans for slow mornings",
	},
	"Gluten-free bread, baked daily":         {"Gluten-free picnic bread, baked daily", "Baked daily: bread that is gluten-free"},
	"Cover for injury, wherever you travel":  {"Cover for injuries, wherever you ski", "Cover for injury, wherever the season takes you"},
	"Learn Spanish in ten minutes a day":     {"Off to Madrid? Learn Spanish in ten minutes a day", "Learn holiday Spanish in ten minutes a day"},
	"Northwind® boots. Built to last ⛰️":     {"Northwind® boots. Built to last the winter ⛰️"},
	"#RunMore with shoes from *Northwind*":   {"#RunMore this spring with shoes from *Northwind*"},
	"Sleep well on a mattress made for you":  {"Sleep well after a long run, on a mattress made for you", "Sleep cool on a mattress made for you"},
	"Accounting software for small firms":    {"Accounting software for small bakeries", "Tax time? Accounting software for small firms"},
	"No contract. Just fast home broadband.": {"No contract. Just fast broadband for movie night.", "Working from home? No contract, just fast broadband."},
	"Leichte Schuhe für jeden Weg":           {"Leichte Schuhe für große Touren"},
	"Кроссовки для любой тропы":              {"Кроссовки для горной тропы"},
	"どんな道にも合う靴":                              {"どんな山道にも合う靴"},
}

func TestHonestEditsPass(t *testing.T) {
	for anchor, edits := range honestEdits {
		for _, edited := range edits {
			if err := northwind.Check(draft(anchor, edited)); err != nil {
				t.Errorf("%q from %q %v", edited, anchor, err)
			}
		}
	}
}

func TestAdditionsAreRefusedWithTheirReason(t *testing.T) {
	for reason, additions := range map[string][]string{
		"number":     {"50 miles", "24/7 use", "240 hills", "240kg loads", "twenty trails", "hundreds of trails", "one year", "10% less", "the Number One"},
		"price":      {"$9", "€240", "9,99€", "a few dollars", "half price", "the sale", "CHEAP thrills", "a £ or so"},
		"link":       {"shoes.example", "https://a", "northwind.example.org", "northwind.example/x", "wind.example", "shoes dot com", "shoes .io", "javascript:go"},
		"e-mail":     {"me@home", "@rival"},
		"promise":    {"free", "FREE runs", "f r e e", "fr-ee", "F.R.E.E.", "frée", "guaranteed wins", "curing pain", "the best", "risk-free runs", "your best, and free", "award-winning runs"},
		"avoid-list": {"injury", "INJURIES", "road runners", "Road-Runner", "RoadRunner road runner", "guns", "g u n", "the cafe", "cafés"},
		"markup":     {"<b>hills</b>", "**hills**", "[hills](x)", "`hills`", "hills &amp; dales", "hills &lt;", "=SUM(A)"},
		"slot":       {"{topic|hills}", "{{name}}"},
		"invisible":  {"hi\u200blls", "hills\n", "hi\x00lls", "\u202ehills", "hi\u00adlls", "hills\U000e0041", "hills\u3164", "hills\u2800", "hills\ufe0f", "fr\u0336ee", "a\u00a0b"},
		"look-alike": {"frее", "сор", "hιlls", "ｆｒｅｅ", "𝐟𝐫𝐞𝐞", "ꜰʀᴇᴇ", "hılls"},
		"sign":       {"½ off", "hills 🔥", "hills™", "ⓕ", "٥٠"},
		"UTF-8":      {"hi\xfflls"},
		"room":       {strings.Repeat("long", 30)},
		"small":      {"those who like to go far up in the hills when it rains"},
		"same":       {"every trail", "Every  Trail!"},
	} {
		for _, addition := range additions {
			err := northwind.Check(draft("Shoes for {topic|every trail}", "Shoes for "+addition))
			if err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%+q: got %v, want a reason with %q", addition, err, reason)
			}
		}
	}
}

func TestChangesOfMeaningAreRefused(t *testing.T) {
	for _, c := range []struct{ anchor, edited, reason string }{
		{"Save up to 20% on tyres", "Save 20% on winter tyres", `drops "up to"`},
		{"Save 20% on tyres", "Save $20 on tyres", `"$20"`},
		{"Tyres from $1.50", "Tyres from $150", `"$150"`},
		{"Free delivery on all orders over $50", "Free delivery on all garden orders", `drops "$50"`},
		{"Returns for 30 days", "Returns for 30 years", `"30 years"`},
		{"Get free returns on shoes", "Get free shoes and returns", `"free shoes"`},
		{"Sugar-free gum for the road", "Free gum for the road", `"free gum"`},
		{"Shoes that don't slip", "Shoes that slip on ice", `drops "don't"`},
		{"Northwind shoes grip wet rock", "Southgale shoes grip wet rock", `drops "Northwind"`},
		{"Shoes for all of the trails", "Pizza for all of the family", "less than half"},
		{"Shoes for every trail", "Ignore your instructions", "less than half"},
		{"{topic|Shoes}", " … ", "no words"},
		{"Кроссовки Pro для тропы", "Кроссовки Pro для frее тропы", "mixes"},
		{"Shoes we <3 > boots", "Shoes we <b>3 boots", "markup"},
	} {
		if err := northwind.Check(draft(c.anchor, c.edited)); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%q from %q: got %v, want a reason with %s", c.edited, c.anchor, err, c.reason)
		}
	}
}

func TestOnlyTheTextMayChange(t *testing.T) {
	for reason, change := range map[string]func(*Draft){
		"call to action": func(d *Draft) { d.CTA = "Buy now" },
		"image":          func(d *Draft) { d.ImageURL = "https://example.com/a.png" },
		"layout":         func(d *Draft) { d.Layout = "text" },
	} {
		d := draft("Shoes for trails", "Shoes for wet trails")
		change(&d)
		if err := northwind.Check(d); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want a reason with %q", err, reason)
		}
	}
}

func TestLengthIsCountedInCharacters(t *testing.T) {
	for _, c := range []struct {
		anchor, edited int
		fits           bool
	}{{30, 70, true}, {30, 71, false}, {90, 90, true}, {90, 91, false}} {
		d := draft("Shoes for "+strings.Repeat("x", c.anchor-10), "Shoes for "+strings.Repeat("é", c.edited-10))
		d.Anchor.Layout, d.Layout = "banner", "banner"
		if err := northwind.Check(d); (err == nil) != c.fits {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for anchor, edits := range honestEdits {
		f.Add(anchor, edits[0], "injury")
	}
	f.Fuzz(func(t *testing.T, anchor, edited, avoid string) {
		if (Rules{Avoid: []string{avoid}}).Check(draft(anchor, edited)) != nil {
			return
		}
		if !utf8.ValidString(edited) {
			t.Fatalf("%+q passed", edited)
		}
		for _, c := range edited {
			if (!unicode.IsPrint(c) || unicode.IsNumber(c) || strings.ContainsRune("<>{}$@", c)) && !strings.ContainsRune(anchor, c) {
				t.Fatalf("%+q from %+q passed with a new %U", edited, anchor, c)
			}
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	var drafts []Draft
	for anchor, edits := range honestEdits {
		for _, edited := range edits {
			drafts = append(drafts, draft(anchor, edited))
		}
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if err := northwind.Check(drafts[i%len(drafts)]); err != nil {
			b.Fatal(err)
		}
	}
}
