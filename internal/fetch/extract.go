package fetch

import (
	"bytes"
	"strings"

	"codeberg.org/readeck/go-readability/v2"
	"codeberg.org/readeck/go-readability/v2/render"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"github.com/adloop/adloop/internal/ad"
)

// Limits on a page's structure, which bound the time and memory that reading it takes.
const (
	maxTags    = 200_000
	maxDepth   = 128
	maxNesting = 1_000_000 // the depths of all elements, added up
)

// topHeadings is how many h1 elements, and how many h2, may repeat the title.
const topHeadings = 3

var errNesting = ad.Errorf(ad.TooLarge, "its elements are nested too deeply")

func decode(body []byte, contentType string, extract func([]byte) (ad.Page, error)) (ad.Page, error) {
	encoding, name, _ := charset.DetermineEncoding(body, contentType)
	body, err := encoding.NewDecoder().Bytes(body)
	if err != nil {
		return ad.Page{}, ad.Errorf(ad.Invalid, "it is not valid %s", name)
	}
	page, err := extract(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err == nil && page == (ad.Page{}) {
		err = ad.Errorf(ad.Invalid, "it has no title and no text")
	}
	return page, err
}

func fromText(body []byte) (ad.Page, error) { return ad.Page{Text: paragraphs(string(body))}, nil }

func fromHTML(body []byte) (ad.Page, error) {
	if err := checkTags(body); err != nil {
		return ad.Page{}, err
	}
	document, err := html.Parse(bytes.NewReader(body))
	if err != nil || nesting(document, 0) > maxNesting { // the parser refuses nothing but depth
		return ad.Page{}, errNesting
	}
	lighten(document)
	parser := readability.NewParser()
	article, err := parser.ParseAndMutate(document, nil)
	if err != nil {
		return ad.Page{}, ad.Errorf(ad.Invalid, "its text cannot be found: %v", err)
	}
	page := ad.Page{Title: oneLine(article.Title())}
	if article.Node != nil {
		page.Text = paragraphs(render.InnerText(article.Node))
	}
	if page.Text == "" { // a video, a gallery, or a page that a script fills
		page.Text = oneLine(article.Excerpt())
	}
	return page, nil
}

// lighten removes work that the library would do without bound, and that adds no text. It compares each top
// heading with the title, however vast, and parses the inside of each noscript, unchecked, for images.
func lighten(document *html.Node) {
	headings := map[atom.Atom]int{}
	for n := range document.Descendants() {
		switch n.DataAtom {
		case atom.H1, atom.H2:
			if headings[n.DataAtom]++; headings[n.DataAtom] > topHeadings {
				n.DataAtom, n.Data = atom.H3, atom.H3.String()
			}
		case atom.Noscript:
			n.FirstChild, n.LastChild = nil, nil
		}
	}
}

// checkTags refuses a page whose tree would be huge, before the tree is built. The parser opens
// every unclosed formatting element again in each later block, so a small page can make a vast one.
func checkTags(body []byte) error {
	open := map[atom.Atom]int{}
	var tags, unclosed, copies int
	for z := html.NewTokenizer(bytes.NewReader(body)); ; {
		kind := z.Next()
		if kind == html.ErrorToken {
			return nil
		}
		if kind == html.TextToken {
			continue
		}
		name, _ := z.TagName()
		switch tag := atom.Lookup(name); tag {
		case atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
			if kind != html.EndTagToken {
				open[tag]++
				unclosed++
			} else if open[tag] > 0 {
				open[tag]--
				unclosed--
			}
		}
		if tags++; tags > maxTags {
			return ad.Errorf(ad.TooLarge, "it has more than %d tags", maxTags)
		}
		if copies += unclosed; copies > maxNesting {
			return errNesting
		}
	}
}

// nesting adds up the depths of the elements under n. One below maxDepth is enough to pass the limit.
func nesting(n *html.Node, depth int) int {
	if depth > maxDepth {
		return maxNesting + 1
	}
	sum := depth
	for child := n.FirstChild; child != nil && sum <= maxNesting; child = child.NextSibling {
		if child.Type == html.ElementNode {
			sum += nesting(child, depth+1)
		}
	}
	return sum
}

// paragraphs returns the lines of text that are not blank, each tidied.
func paragraphs(text string) string {
	var kept []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = oneLine(line); line != "" {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// invisible drops what would split a word or end a C string: soft hyphens, zero-width spaces, NUL.
var invisible = strings.NewReplacer("\u00ad", "", "\u200b", "", "\x00", "")

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(invisible.Replace(text), "\ufffd")), " ")
}
