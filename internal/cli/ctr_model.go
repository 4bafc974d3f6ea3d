package cli

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/chart"
)

// A ctrModel is a trained model of any kind. Columns and classes are numbered as in its schema.
type ctrModel interface {
	// predictor returns a function that fills in each class's probability. Each goroutine needs its own.
	predictor() func(row *ctrRow, probabilities []float64)
	// marshal returns what the kind's loader reads. The schema is saved apart.
	marshal() ([]byte, error)
	// importance returns how much the model relies on each column, on any scale from 0 up.
	importance() []float64
	// show explains the model to a person, in about top rules or features; 0 means all.
	show(s sheet, top int)
	// explanation is the same as JSON keys, for ctr show.
	explanation(top int) map[string]any
	// details are more JSON keys for both ctr train and ctr show, or nil.
	details() map[string]any
	// sections are more parts of the report, or nil.
	sections() []chart.Section
}

// A ctrSaved is what a model file holds.
type ctrSaved struct {
	Kind   string     `json:"kind"` // as in --model
	Schema *ctrSchema `json:"schema"`
	// Threshold is the probability from which the positive class is predicted. At 0 the likeliest class is.
	Threshold float64 `json:"threshold"`
	// ClassWeights sum the training rows' weights by class. They are the constant model.
	ClassWeights []float64 `json:"class_weights"`
	model        ctrModel
}

// A ctrRun is the outcome of training.
type ctrRun struct {
	ctrSaved
	rows   int        // that were trained on
	scores *ctr.Tally // of the test rows; see newTally
}

// newTally returns empty scores for the model.
func (m *ctrSaved) newTally() *ctr.Tally {
	return ctr.NewTally(len(m.Schema.Classes), m.decider())
}

func (m *ctrSaved) decider() ctr.Decider {
	if !m.Schema.Clicks {
		return ctr.Decider{Positive: m.Schema.Positive}
	}
	return ctr.Decider{Positive: m.Schema.Positive, Threshold: m.Threshold}
}

// checkClasses refuses training rows from which nothing can be learned.
func (m *ctrSaved) checkClasses(name string) error {
	present := slices.DeleteFunc(slices.Clone(m.ClassWeights), func(w float64) bool { return w == 0 })
	switch len(present) {
	case 0:
		return ad.Errorf(ad.Invalid, "%s: no training row has a weight above 0", name)
	case 1:
		return ad.Errorf(ad.Invalid, "%s: %s is %q in all the training rows, so there is nothing to learn; if the rows are sorted by it, shuffle them",
			name, m.Schema.Label, m.Schema.Classes[slices.Index(m.ClassWeights, present[0])])
	}
	return nil
}

// ctrFormat is the version of the payload: a ctrSaved's JSON as the head, and the model's own payload as the body.
const ctrFormat = 1

// file returns the content of the model's file.
func (m *ctrSaved) file() ([]byte, error) {
	head, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	body, err := m.model.marshal()
	if err != nil {
		return nil, err
	}
	file, err := artifact.CTR.Seal(ctrFormat, joinHead(head, body))
	if err != nil {
		return nil, ad.Errorf(ad.Invalid, "%v", err)
	}
	return file, nil
}

// joinHead returns the length of a head of JSON (4 bytes), the head and the body.
func joinHead(head, body []byte) []byte {
	// Each wrapping copies a body that may be as large as the model, so the copy before is given back.
	const large = 4 << 20
	if len(body) > large {
		debug.FreeOSMemory()
		defer debug.FreeOSMemory()
	}
	return slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(len(head))), head, body)
}

// splitHead reverses joinHead, and decodes the head.
func splitHead(data []byte, head any) (body []byte, err error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, io.ErrUnexpectedEOF
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[end:], json.Unmarshal(data[4:end], head)
}

// parseCTRModel reverses file.
func parseCTRModel(file []byte) (*ctrSaved, error) {
	payload, _, err := artifact.CTR.Open(file, ctrFormat)
	if err != nil {
		return nil, err
	}
	m := &ctrSaved{}
	if err := m.parse(payload); err != nil {
		return nil, ad.Errorf(ad.Invalid, "the ctr model file is damaged: %v", err)
	}
	return m, nil
}

func (m *ctrSaved) parse(payload []byte) error {
	body, err := splitHead(payload, m)
	switch {
	case err != nil:
	case m.Schema == nil || !m.Schema.valid() || len(m.ClassWeights) != len(m.Schema.Classes) || slices.Min(m.ClassWeights) < 0:
		err = fmt.Errorf("its columns and classes do not fit together")
	case m.Kind == treeModel:
		m.model, err = loadTree(m.Schema, body)
	case m.Kind == logisticModel || m.Kind == fmModel:
		m.model, err = loadHashed(m.Schema, body)
	default:
		err = fmt.Errorf("it holds an unknown model, %.40q", m.Kind)
	}
	return err
}

func readCTRModel(ctx context.Context, path string) (*ctrSaved, error) {
	input, name, err := openInput(ctx, path)
	if err != nil {
		return nil, err
	}
	defer input.Close() //nolint:errcheck // it was only read
	file, err := artifact.Read(input)
	if err != nil {
		return nil, ad.Errorf(ad.Invalid, "%v", err)
	}
	m, err := parseCTRModel(file)
	if err != nil {
		return nil, ad.Errorf(ad.Invalid, "%s: %v", name, err)
	}
	return m, nil
}
