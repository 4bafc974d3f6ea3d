package cli

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const checkout = "../.."

// A manualPage is a Markdown file, read as GitHub reads it.
type manualPage struct {
	source   string
	sections map[string]string // by anchor, each with those below it
	links    []string
	blocks   []codeBlock
}

// A codeBlock may have a comment such as <!-- not run: needs Slack --> above it, which gives its mark and note.
type codeBlock struct {
	place, language, code string
	mark, note            string
}

var (
	blockComment = regexp.MustCompile(`^<!-- ([a-z ]+): (.*\S) -->`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// readManual returns the pages by their paths in the checkout.
func readManual(t *testing.T) map[string]*manualPage {
	paths, _ := filepath.Glob(checkout + "/docs/*.md")
	pages := map[string]*manualPage{}
	for _, file := range append(paths, checkout+"/README.md", checkout+"/CHANGELOG.md") {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		name := strings.TrimPrefix(filepath.ToSlash(file), checkout+"/")
		pages[name] = parsePage(name, source)
	}
	return pages
}

func parsePage(name string, source []byte) *manualPage {
	page := &manualPage{source: string(source), sections: map[string]string{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			page.addSection(node, source)
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.FencedCodeBlock:
			block := codeBlock{
				place:    fmt.Sprintf("%s:%d", name, bytes.Count(source[:node.Lines().At(0).Start], []byte("\n"))),
				language: string(node.Language(source)), code: string(node.Lines().Value(source)),
			}
			if above, ok := node.PreviousSibling().(*ast.HTMLBlock); ok {
				if found := blockComment.FindSubmatch(above.Lines().Value(source)); found != nil {
					block.mark, block.note = string(found[1]), string(found[2])
				}
			}
			page.blocks = append(page.blocks, block)
		}
		return ast.WalkContinue, nil
	})
	return page
}

func (p *manualPage) addSection(heading *ast.Heading, source []byte) {
	title := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(heading.Lines().Value(source))), ""), " ", "-")
	anchor, end := title, len(source)
	for repeat := 1; p.sections[anchor] != ""; repeat++ {
		anchor = fmt.Sprintf("%s-%d", title, repeat)
	}
	for node := heading.NextSibling(); node != nil; node = node.NextSibling() {
		if next, ok := node.(*ast.Heading); ok && next.Level <= heading.Level {
			end = next.Lines().At(0).Start
			break
		}
	}
	p.sections[anchor] = strings.TrimRight(string(source[heading.Lines().At(0).Start:end]), "# ")
}

// follow returns the text that a link on a page leads to, which is empty unless that is in the manual.
func follow(pages map[string]*manualPage, from, link string) (string, error) {
	u, err := url.Parse(link)
	if err != nil || u.Scheme != "" {
		return "", err
	}
	target := from
	if u.Path != "" {
		target = path.Join(path.Dir(from), u.Path)
	}
	switch page := pages[target]; {
	case page == nil:
		_, err := os.Stat(filepath.Join(checkout, target))
		return "", err
	case u.Fragment == "":
		return page.source, nil
	case page.sections[u.Fragment] == "":
		return "", fmt.Errorf("%s has no heading %q", target, u.Fragment)
	default:
		return page.sections[u.Fragment], nil
	}
}

func mentions(text, words string) bool {
	return regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(words) + `([^\w-]|$)`).MatchString(text)
}

// A flag is documented where its command's help points, among the common flags, or one link on from either.
func TestDocsCoverEveryCommandAndFlag(t *testing.T) {
	const index = "docs/commands.md"
	pages := readManual(t)
	eachCommand(new(app).root(), func(command *cobra.Command) {
		name, link := pathOf(command), command.Annotations["page"]
		own, err := follow(pages, index, link)
		if err != nil || own == "" {
			t.Errorf("the help of %q points to the page %q: %v", name, link, err)
			return
		}
		if command.HasParent() && !command.HasAvailableSubCommands() && !mentions(pages[index].source, "`"+name) {
			t.Errorf("%s lacks `%s`", index, name)
		}
		documented := own + pages[index].sections["common-flags"]
		for _, further := range parsePage("", []byte(own)).links {
			if file, _, _ := strings.Cut(link, "#"); !strings.HasPrefix(further, "commands.md") {
				linked, _ := follow(pages, "docs/"+file, further)
				documented += linked
			}
		}
		command.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && !mentions(documented, "--"+f.Name) {
				t.Errorf("%s --%s is not in docs/%s, nor in what that links to", name, f.Name, link)
			}
		})
	})
}
