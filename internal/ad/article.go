package ad

import (
	"hash/crc64"
	"strings"

	"github.com/adloop/adloop/internal/vec"
)

// MaxTopics is the number of clusters that a site's articles are sorted into.
const MaxTopics = 16

// A Topic is a cluster of similar articles, from 1 to MaxTopics. 0 means none.
type Topic uint8

// StubBytes is less text than a story has, and more than most paywalls and cookie notices.
const StubBytes = 600

// A Page is the readable content of an article.
type Page struct {
	Title string
	Text  string
}

// MaxPageBytes is how much of an article's text is read and kept.
const MaxPageBytes = 100_000

// Clip returns the page cut to the size that is kept.
func (p Page) Clip() Page {
	clip := func(s string, size int) string {
		return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(s[:min(len(s), size)], ""), "\x00", ""))
	}
	return Page{Title: clip(p.Title, 1000), Text: clip(p.Text, MaxPageBytes)}
}

var crcTable = crc64.MakeTable(crc64.ECMA)

// Digest changes when the page does.
func (p Page) Digest() int64 {
	return int64(crc64.Update(crc64.Checksum([]byte(p.Title+"\n"), crcTable), crcTable, []byte(p.Text)))
}

// An ArticleState says how much is known of an article.
type ArticleState uint8

// The states of an article. Their values are stored.
const (
	Unread     ArticleState = iota
	Read                    // screened and embedded
	Unjudged                // read, but in a language that the classifier does not know
	Unreadable              // the fetch failed
)

func (s ArticleState) String() string {
	return [...]string{"unread", "read", "unjudged", "unreadable"}[s]
}

// ArticleTerms is the number of an article's characteristic words that are kept.
const ArticleTerms = 24

// An Article is what deciding needs to know of a page. It holds no pointers,
// so that the garbage collector never scans the many that a server keeps.
type Article struct {
	ID            ArticleID
	ReadAt        int64 // Unix milliseconds
	Digest        int64
	Risk          Risk
	Terms         [ArticleTerms]uint32 // hashes, padded with zeros
	Sketch        vec.Sketch
	SafetyVersion int32 // of the model that gave Risk
	State         ArticleState
	Topic         Topic
	Supplied      bool // its text came from a caller with a key, so it is never fetched
}

// A Document is an article with its content, as it is stored.
type Document struct {
	Article
	URL      string
	Page     Page
	Embedder string       // of Sketch
	Problem  string       // why it is unreadable
	Label    *SafetyLabel // a person's verdict on it, which outranks the model's
	Centre   *TopicCentre // its topic's, if that moved when it joined
}

// An ArticleUpdate turns what is stored of an article, or nil, into what is to be stored, or nil for no change.
type ArticleUpdate func(stored *Document) *Document

// A TopicCentre is the mean embedding of a topic's articles.
type TopicCentre struct {
	Topic    Topic
	Articles int
	Mean     []float32
}

// An Embedding is a vector, with the name of its embedder.
type Embedding struct {
	Embedder string
	Vector   []float32
}

// Embedded is a vector that adloop made, with the form in which it is compared.
type Embedded struct {
	Embedding
	Sketch vec.Sketch
}
