package cli

import (
	"cmp"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var labelImport = importKind{
	name: "labels", unit: "label", short: "Add reviewers' verdicts on ads, for the quality model", embeddings: true, strict: true,
	long: "FILE has the columns text and approved (or type: 2 approved, -1 rejected), and optionally candidate_id,\n" +
		"brand, article, brand_fit, context_fit, originality, clarity, note, reviewer, timestamp and embedding.",
	columns: []table.Column{
		required("text", "creative_text"), optional("approved"), optional("type"), optional("candidate_id"), optional("brand", "brand_id"), optional("article"),
		optional("brand_fit"), optional("context_fit"), optional("originality"), optional("clarity"),
		optional("note"), optional("reviewer"), optional("timestamp"), optional("embedding"),
	},
	read: readLabels,
}

func readLabels(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) error {
	approved, kind, at, embedding := r.Field("approved"), r.Field("type"), r.Field("timestamp"), run.embeddingParser(r)
	if !r.Has("approved") && !r.Has("type") {
		return &table.Error{Message: "there is no column approved or type; for verdicts on articles, use adloop import articles"}
	}
	cell := func(name string) string { return givenName(r.Field(name), table.Field.String) }
	for r.Next() {
		f := ad.Feedback{
			CandidateID: givenID(r.Field("candidate_id")), Text: cell("text"), Brand: cell("brand"), Article: cell("article"),
			Note: cell("note"), Reviewer: cell("reviewer"), Embedding: embedding(), At: orElse(at, table.Field.Time, run.now),
		}
		if !approved.Missing() || !r.Has("type") {
			f.Approved = approved.Bool()
		} else if verdict := kind.Int(); verdict == 2 || verdict == -1 {
			f.Approved = verdict == 2
		} else {
			return r.Failf("type is %d; it must be 2 for approved or -1 for rejected", verdict)
		}
		for i, score := range f.Scores() {
			if field := r.Field(ad.RubricNames[i]); !field.Missing() {
				*score = new(field.Float())
			}
		}
		check(r, cmp.Or(ad.CheckText("text", f.Text, 1, 10_000), ad.CheckText("candidate_id", f.CandidateID, 0, 200), ad.CheckText("reviewer", f.Reviewer, 0, 1000), f.Check()))
		if !yield(func(im *store.Importer) bool { return im.Feedback(f) }) {
			break
		}
	}
	return nil
}
