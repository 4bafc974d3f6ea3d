package console

import (
	"fmt"
	"html/template"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/adloop/adloop/internal/ad"
)

var formatFuncs = template.FuncMap{
	"count": count, "compact": compact, "percent": percent, "signed": signed, "money": money, "plural": plural,
	"moment": moment, "ago": ago, "day": day, "sentence": sentence, "link": linkTo, "icon": icon, "empty": newEmptyState,
	"preview": newPreview, "inWords": inWords, "options": options, "join": strings.Join, "static": func(name string) string { return staticURLs()[name] },
}

// noValue stands where a figure does not exist.
const noValue = "–"

// toFloat reads a number of any type, or a pointer to one. Anything else is NaN.
func toFloat(number any) float64 {
	if v := reflect.Indirect(reflect.ValueOf(number)); v.IsValid() && v.CanConvert(reflect.TypeFor[float64]()) {
		return v.Convert(reflect.TypeFor[float64]()).Float()
	}
	return math.NaN()
}

func finite(number any, format func(float64) string) string {
	if x := toFloat(number); !math.IsNaN(x) && !math.IsInf(x, 0) {
		return format(x)
	}
	return noValue
}

// count gives 12,345.
func count(number any) string {
	return finite(number, func(x float64) string { return humanize.Comma(int64(math.Round(x))) })
}

// compact gives 12.3k.
func compact(number any) string {
	return finite(number, func(x float64) string {
		if math.Abs(x) < 10_000 {
			return count(x)
		}
		units := []string{"k", "M", "B", "T"}
		for x /= 1000; math.Abs(x) >= 999.5 && len(units) > 1; x /= 1000 {
			units = units[1:]
		}
		return strconv.FormatFloat(x, 'g', 3, 64) + units[0]
	})
}

// percent gives 1.23%, 12.3% or 100%.
func percent(share any) string {
	return finite(share, func(x float64) string {
		digits := 2
		if size := math.Abs(x); size == 0 || size >= 0.9995 {
			digits = 0
		} else if size >= 0.09995 {
			digits = 1
		}
		return strconv.FormatFloat(100*x, 'f', digits, 64) + "%"
	})
}

// signed gives +4.1%.
func signed(share any) string {
	return finite(share, func(x float64) string { return strings.Replace(fmt.Sprintf("%+.1f%%", 100*x), "-", "−", 1) })
}

// money has no currency, since conversions have none.
func money(amount any) string {
	return finite(amount, func(x float64) string { return humanize.FormatFloat("#,###.##", x) })
}

// plural gives "1 ad" or "3 ads".
func plural(number any, noun string) string {
	if toFloat(number) != 1 {
		noun += "s"
	}
	return count(number) + " " + noun
}

func day(t time.Time) string { return t.Format("2 Jan 2006") }

// moment is written in UTC. The page's script turns it into the reader's zone.
func moment(t time.Time) template.HTML {
	return timeElement(t, " data-local", t.UTC().Format("2 Jan 2006, 15:04 UTC"))
}

func ago(t time.Time) template.HTML {
	if time.Since(t).Abs() < 10*time.Second {
		return timeElement(t, "", "just now")
	}
	return timeElement(t, "", humanize.Time(t))
}

func timeElement(t time.Time, attribute, text string) template.HTML {
	if t.IsZero() {
		return noValue
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s"%s>%s</time>`, t.UTC().Format(time.RFC3339), attribute, text))
}

// capital needs text that is not empty.
func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// sentence gives a message a capital and a full stop.
func sentence(message string) string {
	if message == "" {
		return ""
	}
	if word, _, _ := strings.Cut(message, " "); !strings.ContainsAny(word, "._:/") && word != "adloop" { // a host or a field keeps its spelling
		message = capital(message)
	}
	if !strings.ContainsAny(message[len(message)-1:], ".?!") {
		message += "."
	}
	return message
}

func clip(text string, characters int) string {
	if utf8.RuneCountInString(text) <= characters {
		return text
	}
	return string([]rune(text)[:characters-1]) + "…"
}

// linkTo adds to a path those pairs of name and value whose value is not empty.
func linkTo(path string, pairs ...any) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if value := fmt.Sprint(pair[len(pair)-1]); value != "" {
			query.Add(fmt.Sprint(pair[0]), value)
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

func icon(name string) template.HTML {
	return template.HTML(`<svg class="icon" aria-hidden="true"><use href="` + staticURLs()["icons.svg"] + "#" + template.HTMLEscapeString(name) + `"/></svg>`)
}

// An emptyState stands where a list will be, and says how to fill it.
type emptyState struct {
	Icon, Title, Text string
	Action            link
}

func newEmptyState(icon, title, text string, action ...string) emptyState {
	e := emptyState{Icon: icon, Title: title, Text: text}
	if len(action) == 2 {
		e.Action = link{action[0], action[1]}
	}
	return e
}

// A preview is an ad for the template "ad", which the tag's own renderer draws if the page has preview.js.
type preview struct {
	Brand string
	ad.Creative
}

func newPreview(brand string, creative ad.Creative) preview { return preview{brand, creative} }
