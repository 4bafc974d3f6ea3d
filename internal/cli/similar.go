package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/text"
)

const mostSimilar = 100

type similarFlags struct {
	article, candidate string
	limit              int
}

type similarResult struct {
	Embedder   string            `json:"embedder"`
	Candidates []store.Neighbour `json:"candidates"`
}

func (a *app) similarCommand() *cobra.Command {
	var f similarFlags
	command := &cobra.Command{
		Use: "similar", Short: "Find the anchors nearest to an article, or a candidate's duplicates, in all campaigns", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error { return a.similar(command, &f) },
	}
	command.Flags().StringVar(&f.article, "article", "", "the `URL` of an article that has been read")
	command.Flags().StringVar(&f.candidate, "candidate", "", "a candidate's `id`")
	command.Flags().IntVar(&f.limit, "limit", 10, "how many to list")
	return withDB(command)
}

func (a *app) similar(command *cobra.Command, f *similarFlags) error {
	address, err := ad.ParseAddress(f.article)
	switch {
	case (f.article == "") == (f.candidate == ""):
		return ad.Errorf(ad.Invalid, "give either --article URL or --candidate ID")
	case f.limit < 1 || f.limit > mostSimilar:
		return ad.Errorf(ad.Invalid, "--limit must be from 1 to %d, not %d", mostSimilar, f.limit)
	case f.article != "" && err != nil:
		return err
	}
	return a.reading(command.Context(), func(db *store.Store) (err error) {
		r := similarResult{Embedder: text.EmbedderName}
		if f.article != "" {
			r.Candidates, r.Embedder, err = db.NearestAnchors(command.Context(), address.ID, f.limit)
		} else {
			r.Candidates, err = db.Duplicates(command.Context(), f.candidate, f.limit)
		}
		if err != nil {
			return err
		}
		return a.print(r, func(s sheet) {
			if len(r.Candidates) == 0 {
				s.line("There is nothing to compare it with, by the embedder %s.", r.Embedder)
				return
			}
			s.row("SIMILARITY", "CAMPAIGN", "CANDIDATE", "STATUS", "TEXT")
			for _, c := range r.Candidates {
				s.row(fmt.Sprintf("%.2f", c.Similarity), c.CampaignID, c.CandidateID, c.Status, c.Text)
			}
		})
	})
}
