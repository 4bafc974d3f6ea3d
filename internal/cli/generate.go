package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/fetch"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/store"
)

const mostSampled = 1000

type generateFlags struct {
	campaign, article, program string
	sample, drafts             int
	language                   languageFlags
}

func (a *app) generateCommand() *cobra.Command {
	var f generateFlags
	command := &cobra.Command{
		Use: "generate --campaign ID --article URL|FILE", Args: arguments(0, 0),
		Short: "Show what would be written for an article, and why each draft would pass or fall",
		Long: "Show what would be written for an article, and why each draft would pass or fall. No draft is kept or served.\n\n" +
			"The models are those that the server last ran with, unless flags name others.",
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), a) },
	}
	flags := command.Flags()
	flags.StringVar(&f.campaign, "campaign", "", "the campaign's `id`")
	flags.StringVar(&f.article, "article", "", "a `URL`, or a file of HTML or of text with the title as its first line; - is standard input")
	flags.IntVar(&f.sample, "sample", 0, "in place of --article, write for this `number` of the latest stored articles, and sum up")
	flags.IntVar(&f.drafts, "drafts", 0, "the `number` of drafts for an article (default the campaign's)")
	flags.StringVar(&f.program, "program", "", "the `version` of the prompt program (default the live one)")
	f.language.register(command)
	_ = command.MarkFlagRequired("campaign") // the flag exists
	return withDB(command)
}

func (f *generateFlags) run(ctx context.Context, a *app) error {
	switch {
	case (f.article == "") == (f.sample == 0):
		return ad.Errorf(ad.Invalid, "give either --article, with a URL or a file, or --sample, with a number of stored articles")
	case f.sample < 0 || f.sample > mostSampled:
		return ad.Errorf(ad.Invalid, "--sample must be from 1 to %d, not %d", mostSampled, f.sample)
	case f.drafts < 0 || f.drafts > ad.MaxGenerate:
		return ad.Errorf(ad.Invalid, "--drafts must be from 1 to %d, not %d", ad.MaxGenerate, f.drafts)
	}
	return a.reading(ctx, func(db *store.Store) error {
		previewer, err := f.previewer(ctx, db)
		if err != nil {
			return err
		} else if f.sample > 0 {
			return f.runSample(ctx, a, db, previewer)
		}
		article, err := readArticle(ctx, db, f.article)
		if err != nil {
			return err
		}
		preview, err := previewer.Preview(ctx, article)
		if err != nil && (a.json || len(preview.Candidates) == 0) {
			return err
		}
		return cmp.Or(a.print(preview, func(s sheet) { showPreview(s, &preview) }), err)
	})
}

func (f *generateFlags) previewer(ctx context.Context, db *store.Store) (*engine.Previewer, error) {
	language, err := f.language.forCommand(ctx, db)
	if err != nil {
		return nil, err
	}
	p, err := engine.NewPreviewer(ctx, db, language, f.campaign)
	if err != nil {
		return nil, err
	}
	if p.Drafts = cmp.Or(f.drafts, p.Drafts); f.program == "" {
		return p, nil
	}
	version, err := findModel(ctx, db, []string{string(ad.PromptsLoop), f.program})
	if err == nil {
		p.Program, err = learn.Program(version)
	}
	return p, err
}

// readArticle reads a file, or fetches a URL as the user could: from any host. Text that was supplied for the URL stands in for it.
func readArticle(ctx context.Context, db *store.Store, source string) (*ad.Document, error) {
	if !strings.Contains(source, "://") {
		file, name, err := openInput(ctx, source)
		if err != nil {
			return nil, err
		}
		defer file.Close() //nolint:errcheck // it was only read
		page, err := fetch.Read(file, strings.Contains(strings.ToLower(filepath.Base(source)), ".htm"))
		if err != nil {
			return nil, ad.Errorf(ad.Invalid, "%s: %v", name, err)
		}
		return &ad.Document{Page: page}, nil
	}
	address, err := ad.ParseAddress(source)
	if err != nil {
		return nil, err
	}
	d, err := db.Document(ctx, address.ID)
	if err != nil || d != nil && d.Supplied {
		return d, err
	}
	d = cmp.Or(d, &ad.Document{URL: address.URL})
	d.Page, err = fetch.New(func(string) bool { return true }).Fetch(ctx, source)
	return d, err
}

func showPreview(s sheet, p *engine.Preview) {
	s.row("Article", cmp.Or(p.Title, p.URL, lm.Excerpt(p.Text, 80)))
	if p.Skipped != "" {
		s.line("Nothing is written: %s.", p.Skipped)
		return
	}
	if p.Strategist != nil {
		s.row("Angle", p.Strategist.Angle)
		s.row("Avoid", cmp.Or(strings.Join(p.Strategist.Avoid, ", "), "-"))
	}
	if len(p.Candidates) == 0 {
		s.line("The article has no safe key phrase that the campaign has not used.")
	}
	for i, c := range p.Candidates {
		s.row()
		s.row(fmt.Sprintf("Draft %d", i+1), "of anchor "+c.AnchorID)
		s.row("  Anchor", c.Anchor)
		if c.Rewrite != nil {
			s.row("  Rewrite", withCTA(c.Rewrite.Text, c.Rewrite.CTA))
		} else if c.Text != "" {
			s.row("  Edit", withCTA(c.Text, c.CTA))
		}
		if c.Critic != nil {
			s.row("  Critic", withCTA(c.Critic.Text, c.Critic.CTA))
			s.row("  Kept", c.Text)
		}
		if c.Passed {
			s.row("  Quality", fmt.Sprintf("%.2f", c.Quality))
		}
		s.row("  Outcome", c.Status+": "+c.Reason)
	}
}

func withCTA(text, cta string) string {
	if cta == "" {
		return text
	}
	return text + " [" + cta + "]"
}
