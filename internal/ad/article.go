package ad

// MaxTopics is the number of clusters that a site's articles are sorted into.
const MaxTopics = 16

// A Topic is a cluster of similar articles, from 1 to MaxTopics. 0 means none.
type Topic uint8

// A Page is the readable content of an article.
type Page struct {
	Title string
	Text  string
}
