package cli

import (
	"encoding/json"
	"math"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

func (a *app) exportLabelsCommand(f *exportFlags) *cobra.Command {
	var embedder string
	command := &cobra.Command{
		Use: "labels", Short: "Write reviewers' verdicts on ads, in order of arrival", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return export(command.Context(), a, f, labelColumns(embedder), func(db *store.Store, visit func(*ad.Feedback) error) error {
				labels, err := db.Feedback(command.Context())
				for i := 0; i < len(labels) && err == nil; i++ {
					err = visit(&labels[i])
				}
				return err
			})
		},
	}
	command.Flags().StringVar(&embedder, "embedder", "", "add the embedding column, with the vectors that the model of this `name` made")
	return command
}

func labelColumns(embedder string) []exportColumn[*ad.Feedback] {
	columns := []exportColumn[*ad.Feedback]{
		textColumn("candidate_id", func(f *ad.Feedback) string { return f.CandidateID }),
		textColumn("text", func(f *ad.Feedback) string { return f.Text }),
		flagColumn("approved", func(f *ad.Feedback) bool { return f.Approved }),
		textColumn("brand", func(f *ad.Feedback) string { return f.Brand }),
		textColumn("article", func(f *ad.Feedback) string { return f.Article }),
	}
	for i, name := range ad.RubricNames {
		columns = append(columns, numberColumn(name, func(f *ad.Feedback) float64 {
			if score := *f.Scores()[i]; score != nil {
				return *score
			}
			return math.NaN()
		}))
	}
	columns = append(columns,
		textColumn("note", func(f *ad.Feedback) string { return f.Note }),
		textColumn("reviewer", func(f *ad.Feedback) string { return f.Reviewer }),
		exportColumn[*ad.Feedback]{table.Heading{Name: "timestamp", Kind: table.Timestamp}, func(w *table.Writer, f *ad.Feedback) { w.Time(f.At) }},
	)
	if embedder != "" {
		columns = append(columns, jsonColumn("embedding", func(f *ad.Feedback) []byte {
			if f.Embedding.Embedder != embedder {
				return nil
			}
			return vectorJSON(f.Embedding.Vector)
		}))
	}
	return columns
}

func vectorJSON(vector []float32) []byte {
	if len(vector) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(vector) // stored vectors are finite
	return encoded
}
