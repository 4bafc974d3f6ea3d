package model

import (
	_ "embed" // for the built-in model
	"strings"
	"sync"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/text"
)

//go:embed safety_builtin.bin
var builtinSafetyFile []byte

const safetyVersion = 1

// A Safety model tells how likely a page is to belong to each category that a campaign can block.
type Safety struct {
	news       newsModel
	correction *correction // from the user's labels; nil in the built-in model
}

// BuiltinSafety returns the model that ships with adloop.
func BuiltinSafety() *Safety { return builtinSafety() }

var builtinSafety = sync.OnceValue(func() *Safety {
	m, err := LoadSafety(builtinSafetyFile)
	if err != nil {
		panic("the built-in safety model: " + err.Error())
	}
	return m
})

// Risk judges a page. Either its title or its text may be empty; a page with no evidence is safe.
// The categories other than politics add up to the probability that the page is unsafe.
func (m *Safety) Risk(page ad.Page) ad.Risk {
	var buf [96]text.Stem
	r := read(page, buf[:0])
	risk := m.news.risk(r)
	if m.correction != nil {
		risk = m.correction.apply(risk, r)
	}
	return risk
}

// URLRisk judges a page that has not been read by the words of its URL's path.
// A lone word, such as "missing", is too little for the classifier, so only the word lists judge it.
func (m *Safety) URLRisk(url string) ad.Risk {
	page := ad.Page{Title: text.URLWords(url)}
	if !strings.Contains(page.Title, " ") {
		return read(page, nil).listed
	}
	return m.Risk(page)
}

// A reading is a page as the safety model sees it.
type reading struct {
	title, body []text.Stem
	listed      ad.Risk // by the word lists
	foreign     ad.Risk // by those of other languages
}

func read(page ad.Page, buf []text.Stem) reading {
	if likely := (len(page.Title) + len(page.Text)) / 5; likely > cap(buf) {
		buf = make([]text.Stem, 0, likely)
	}
	title := text.AppendStems(buf, page.Title)
	all := text.AppendStems(title, page.Text)
	title, body := all[:len(title)], all[len(title):]
	foreign := screenForeign(page, all, len(title))
	var room [32]mention
	mentions := wordlists().scan(room[:0], all)
	hideHarmless(all, mentions)
	return reading{title, body, listedRisk(mentions, len(title), len(body)), foreign}
}

// MarshalBinary returns the model's file. It holds the built-in weights too, so that a correction
// stays with the model that it corrects. The word lists are not in it.
func (m *Safety) MarshalBinary() ([]byte, error) {
	var e encoder
	m.news.encode(&e)
	e.put(m.correction != nil)
	if m.correction != nil {
		m.correction.encode(&e)
	}
	return e.seal(artifact.Safety, safetyVersion)
}

// LoadSafety reads what MarshalBinary wrote.
func LoadSafety(file []byte) (*Safety, error) {
	d, err := unseal(file, artifact.Safety, safetyVersion)
	if err != nil {
		return nil, err
	}
	m := &Safety{news: decodeNews(d)}
	var corrected bool
	if d.get(&corrected); corrected {
		m.correction = decodeCorrection(d)
	}
	if err := d.finish(); err != nil {
		return nil, err
	}
	return m, nil
}

// decodeIndex reads a list of hashes, which must be distinct.
func decodeIndex(d *decoder) text.Index {
	hashes := getSlice[uint32](d)
	index := text.NewIndex(hashes)
	d.require(index.Len() == len(hashes))
	return index
}
