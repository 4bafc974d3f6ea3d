package cli

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
)

const attributionFormat = 1

// A savedAttribution is the payload of a model file, as JSON.
type savedAttribution struct {
	Name   string              `json:"model"`
	Schema *attribution.Schema `json:"schema"`
	Window days                `json:"window_days,omitempty"`
	Data   []byte              `json:"data"`

	model attribution.Model
}

func (r *attributeRun) saveModel(result *modelResult) error {
	saved := savedAttribution{Name: result.Model, Schema: new(*r.js.Schema), Window: r.flags.window}
	if !r.models[0].learned {
		saved.Schema.Controls = nil // so that new journeys need not have them
	}
	var err error
	if saved.Data, err = artifact.PayloadOf(result.fitted); err != nil {
		return err
	}
	payload, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	file, err := artifact.Attribution.Seal(attributionFormat, payload)
	if err != nil {
		return ad.Errorf(ad.Invalid, "%v", err)
	}
	return writeFile(r.flags.save, func(w io.Writer) error {
		_, err := w.Write(file)
		return err
	})
}

func (r *attributeRun) loadModel(ctx context.Context) error {
	input, name, err := openInput(ctx, r.flags.load)
	if err != nil {
		return err
	}
	defer input.Close() //nolint:errcheck // it was only read
	file, err := artifact.Read(input)
	if err == nil {
		file, _, err = artifact.Attribution.Open(file, attributionFormat)
	}
	if err == nil {
		r.saved, err = parseSavedAttribution(file, r.flags.models)
	}
	if err != nil {
		return ad.Errorf(ad.Invalid, "%s: %v", name, err)
	}
	if !r.flags.given("window") {
		r.flags.window = r.saved.Window
	}
	r.flags.model = r.saved.Name
	r.models, err = r.flags.chosen()
	return err
}

func parseSavedAttribution(payload []byte, models []attributionModel) (saved *savedAttribution, err error) {
	if json.Unmarshal(payload, &saved) != nil || saved == nil || saved.Schema == nil {
		return nil, ad.Errorf(ad.Invalid, "the model is damaged: its contents do not fit its format")
	}
	i := slices.Index(modelNames(models), saved.Name)
	if i < 0 {
		return nil, ad.Errorf(ad.Invalid, "this adloop has no model %.40q; upgrade adloop", saved.Name)
	}
	if err = saved.Schema.Validate(); err == nil {
		saved.model, err = models[i].load(saved.Schema, saved.Data)
	}
	return saved, err
}

// checkSaved compares the journeys with those that the model was fitted to.
func (r *attributeRun) checkSaved() error {
	if r.models[0].learned && r.js.Timed != r.saved.Schema.Timed {
		return ad.Errorf(ad.Invalid, "%s: only one of these journeys and those that the model was fitted to have times; fit a new model", r.source.name)
	}
	if unseen := r.js.Channels[len(r.saved.Schema.Channels):]; len(unseen) > 0 && !slices.Contains(attribution.RuleKinds, attribution.RuleKind(r.saved.Name)) {
		r.notef("The model has never seen %s, such as %.60q. The credit of those is not learned.", count(len(unseen), "channel"), unseen[0])
	}
	return nil
}
