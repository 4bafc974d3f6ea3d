package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
)

// An attributeRun is one run of attribute, from its journeys to its results.
type attributeRun struct {
	*app
	flags  *attributeFlags
	models []attributionModel
	spend  []channelSpend
	saved  *savedAttribution // with --load

	source     journeySource
	js         *attribution.Journeys
	simulation *attribution.Simulation

	results []*modelResult
	notes   []string
}

// A modelResult is what one model makes of the journeys.
type modelResult struct {
	Model string `json:"model"`
	*attribution.Result
	Channels []channelResult `json:"channels"`
	// Identified is false if other answers fit as well. Only a newly fitted additive model can say true.
	Identified *bool `json:"identified,omitempty"`
	*attribution.Fit
	*attribution.Errors

	fitted attribution.Model
}

func (r *attributeRun) notef(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *attributeRun) simulate() (err error) {
	r.source = journeySource{name: "the simulation", customerID: func(customer int32) string { return strconv.Itoa(int(customer)) }}
	if r.simulation, err = attribution.Simulate(r.flags.simulate, r.flags.journeys, r.seed); err == nil {
		r.js = r.simulation.Journeys
	}
	return err
}

func (r *attributeRun) read(ctx context.Context, read journeyReader) (err error) {
	controls, options := r.flags.controls, attribution.Options{Window: r.flags.window.duration()}
	if r.saved != nil {
		controls, options.Schema = []string{}, r.saved.Schema
		for _, c := range r.saved.Schema.Controls {
			controls = append(controls, c.Name)
		}
	}
	if r.source, err = read(ctx, controls); err != nil {
		return err
	}
	options.Untimed = r.source.untimed
	if r.js, err = r.source.builder.Build(options); err != nil {
		return ad.Errorf(ad.Invalid, "%s: %v", r.source.name, err)
	}
	if r.js.Notes, r.notes = nil, slices.Concat(r.source.notes, r.js.Notes); r.saved != nil {
		return r.checkSaved()
	}
	for _, column := range r.js.LeftOut {
		if controls != nil && column.Reason == attribution.ReasonVaries {
			return ad.Errorf(ad.Invalid, "%s: --controls: %q %s", r.source.name, column.Name, column.Reason)
		}
	}
	return nil
}

// usable narrows the models to those that can work with the journeys.
func (r *attributeRun) usable(learnable *attribution.Journeys) error {
	switch all := r.js.Totals(); {
	case r.js.Len() == 0:
		return ad.Errorf(ad.Invalid, "%s: there are no journeys", r.source.name)
	case all.Conversions == 0:
		return ad.Errorf(ad.Invalid, "%s: no journey converted, so there is no credit to give", r.source.name)
	case r.js.Converted().Totals().Touches == 0:
		return ad.Errorf(ad.Invalid, "%s: no conversion has a touch before it, so there is no credit to give", r.source.name)
	case learnable.HasBothOutcomes() || r.saved != nil:
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(r.flags.models), func(m attributionModel) bool { return m.learned })
	if r.flags.model == allModels {
		r.notef("Every journey with a touch converted, so the models that need both outcomes are left out.")
		r.models = others
	} else if r.models[0].learned {
		return ad.Errorf(ad.Invalid, "%s: every journey with a touch converted, and %s needs those that did not as well; "+
			"add them (in a table of paths, as total_null), or choose a --model that needs only converters: %s",
			r.source.name, r.models[0].name, strings.Join(modelNames(others), ", "))
	}
	return nil
}

func (r *attributeRun) attribute(ctx context.Context) error {
	learnable, unlearned := r.js.Learnable()
	if err := r.usable(learnable); err != nil {
		return err
	}
	var train, test *attribution.Journeys
	if r.saved == nil && r.models[0].learned {
		train, test = learnable.Split(attribution.HeldOut, r.seed)
		r.noteEvidence(learnable, unlearned)
	}
	progress, finish := r.progress("attributing")
	defer finish()
	for i, m := range r.models {
		result := &modelResult{Model: m.name}
		err := r.checkLengths(m)
		if err != nil {
			return err
		} else if r.saved != nil {
			result.fitted, result.Fit = r.saved.model, heldOutFit(r.saved.model, learnable)
		} else if result.fitted, result.Fit, err = r.fit(ctx, m, train, test); errors.Is(err, attribution.ErrTooLarge) {
			return ad.Errorf(ad.Invalid, "%s: %s: %v", r.source.name, m.name, err)
		} else if err != nil {
			return err
		}
		if result.Result, err = attribution.Attribute(ctx, result.fitted, r.js, r.seed); err != nil {
			return err
		}
		r.complete(result)
		r.results = append(r.results, result)
		progress(float64(i+1) / float64(len(r.models)))
	}
	r.noteSpend()
	return nil
}

func (r *attributeRun) checkLengths(m attributionModel) error {
	if m.mostTouches == 0 {
		return nil
	}
	for _, j := range r.js.All() {
		if len(j.Touches) > m.mostTouches {
			return ad.Errorf(ad.Invalid, "%s: journey %.60q has %d touches, and the limit of %s is %d; leave it out, or set a --window",
				r.source.name, r.source.journeyID(j), len(j.Touches), m.name, m.mostTouches)
		}
	}
	return nil
}

// fit returns the model that gives the credit, and its fit to journeys that it had not seen, if that can be had.
func (r *attributeRun) fit(ctx context.Context, m attributionModel, train, test *attribution.Journeys) (fitted attribution.Model, fit *attribution.Fit, err error) {
	if train != nil && train.HasBothOutcomes() && test.HasBothOutcomes() {
		if fitted, err = m.fit(ctx, train); err == nil {
			if fit = heldOutFit(fitted, test); m.learned && !m.refit {
				return fitted, fit, nil
			}
		} else if !errors.Is(err, attribution.ErrOneOutcome) {
			return nil, nil, err
		}
	}
	js := r.js
	if m.learned {
		js, _ = js.Learnable()
	}
	fitted, err = m.fit(ctx, js)
	return fitted, fit, err
}

func heldOutFit(m attribution.Model, test *attribution.Journeys) *attribution.Fit {
	if fit, ok := attribution.Evaluate(m, test); ok {
		return &fit
	}
	return nil
}

// noteEvidence says what limits the learned models.
func (r *attributeRun) noteEvidence(learnable *attribution.Journeys, unlearned float64) {
	const enough = 200
	if unlearned > 0 {
		r.notef("Journeys without a touch seem to be logged mainly when they convert, so nothing is learned from them (conversions: %.10g).", unlearned)
	}
	if all := learnable.Totals(); min(all.Conversions, all.Weight-all.Conversions) < enough {
		r.notef("With fewer than %d journeys of each outcome, a learned model rests largely on its priors.", enough)
	}
}

// complete adds what the model's own result lacks, and drops what is no longer needed.
func (r *attributeRun) complete(result *modelResult) {
	result.Channels = withSpend(result.Result.Channels, r.spend)
	if identified := len(result.Doubts) == 0; !identified || result.Incremental != nil && r.saved == nil {
		result.Identified = &identified
	}
	if r.simulation != nil {
		result.Errors = new(r.simulation.Errors(result.Result))
	}
	if r.flags.credits == "" {
		result.Credits = nil
	}
	switch _, markov := result.fitted.(*attribution.Markov); {
	case result.Intervals == attribution.NoIntervals:
		r.notef("The chain is too large for intervals on its shares.")
	case markov && r.saved != nil:
		r.notef("The shares follow the saved removal effects, and not those of these journeys.")
	case markov && r.flags.credits != "":
		r.notef("Removal effects belong to channels. --credits divides each journey by them, which adds up to other shares than these.")
	case result.Model == string(attribution.TimeDecay) && !r.js.Timed:
		r.notef("There are no times, so time-decay counts each later touch as a day.")
	}
}
