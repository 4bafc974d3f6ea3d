package learn_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/openai/openaitest"
	"github.com/adloop/adloop/internal/store"
)

// judgeRig has labels whose wording tells nothing, and a judge that is sure of itself and right so often.
func judgeRig(t *testing.T, accuracy float64) (*rig, *openaitest.Server) {
	r, says := newRig(t, 1), map[string]bool{}
	r.add(400, func(im *store.Importer, _ int) bool {
		f := ad.Feedback{Text: r.text("", false), Approved: r.rng.IntN(2) == 0, At: r.now}
		says[f.Text] = f.Approved == (r.rng.Float64() < accuracy)
		return im.Feedback(f)
	})
	server, client := r.connect(true)
	r.Language.Judge = client
	server.OnChat(func(request openaitest.Request) openaitest.Reply {
		var in struct{ Ad string }
		if json.Unmarshal([]byte(request.Messages[1].Content), &in) == nil && says[in.Ad] {
			return openaitest.Reply{TopLogProbs: map[string]float64{"yes": -0.001, "no": -7}}
		}
		return openaitest.Reply{TopLogProbs: map[string]float64{"no": -0.001, "yes": -7}}
	})
	return r, server
}

func (r *rig) quality() *model.Quality {
	return must(learn.Quality(must(r.db.LiveModel(r.t.Context(), ad.QualityLoop))))
}

func TestABetterJudgeIsCalibratedAndPromoted(t *testing.T) {
	r, server := judgeRig(t, 0.85)
	if run := r.run(ad.QualityLoop); !run.Promoted || r.quality().Judge() != "m" {
		t.Fatalf("got %+v", run)
	}
	sure := model.QualityInput{Text: "Anything", Judgement: ad.Judgement{Judge: "m", LogOdds: 7}}
	if p := r.quality().Predict(sure); math.Abs(p-0.85) > 0.08 {
		t.Errorf("a judge that says 0.999, and is right 85%% of the time, gives %.3f", p)
	}
	calls := len(server.Requests())
	if run := r.run(ad.QualityLoop); run.Promoted || len(server.Requests()) != calls {
		t.Errorf("a second run made %d calls: %+v", len(server.Requests())-calls, run)
	}
	server.Fail(503, "")
	if r.feed(ad.QualityLoop, 400, "lovely", true); r.run(ad.QualityLoop).Promoted {
		t.Error("the judge was replaced while it could not be asked")
	}
}

func TestAJudgeThatKnowsLessIsNotPromoted(t *testing.T) {
	r, _ := judgeRig(t, 0.5)
	r.feed(ad.QualityLoop, 1200, "lovely", true)
	if run := r.run(ad.QualityLoop); !run.Promoted || r.quality().Judge() != "" || !strings.Contains(run.Reason, "did not clearly beat") {
		t.Errorf("got %+v", run)
	}
}

func TestAJudgeIsNotTestedOnWhatItWasTunedOn(t *testing.T) {
	for share, promoted := range map[float64]bool{0: false, 0.4: true} {
		r, server := judgeRig(t, 1)
		exported := learn.KeepBack(must(learn.Verdicts(t.Context(), r.db)), share)
		must(0, learn.NoteExported(t.Context(), r.db, exported))
		if run := r.run(ad.QualityLoop); run.Promoted != promoted || len(server.Requests()) != 400-len(exported) {
			t.Errorf("with %d of 400 exported, %d were asked about: %+v", len(exported), len(server.Requests()), run)
		}
	}
}

func TestAJudgeThatIsDownHoldsUpNoOtherModel(t *testing.T) {
	r, server := judgeRig(t, 1)
	r.feed(ad.QualityLoop, 1200, "lovely", true)
	server.Fail(401, "")
	if run := r.run(ad.QualityLoop); !run.Promoted || !strings.Contains(run.Reason, "refuses the key") {
		t.Errorf("got %+v", run)
	}
}
