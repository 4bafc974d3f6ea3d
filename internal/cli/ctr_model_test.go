package cli

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/artifact"
)

// FuzzCTRModel changes a model file behind its checksum. What loads must be fit to show and to predict with.
func FuzzCTRModel(f *testing.F) {
	dir := f.TempDir()
	log, saved := filepath.Join(dir, "log.csv"), filepath.Join(dir, "model.bin")
	rows := "click,device,price,hour\n" + strings.Repeat("1,phone,3,14102100\n0,desktop,2,14102201\n0,phone,,14102101\n", 8)
	if err := os.WriteFile(log, []byte(rows), 0o600); err != nil {
		f.Fatal(err)
	}
	adloop := func(args ...string) error {
		root := (&app{stdout: io.Discard, stderr: io.Discard}).root()
		root.SetArgs(args)
		return root.Execute()
	}
	for _, flags := range []string{"--bits 8", "--model fm --bits 8", "--model c45 --prune none"} {
		if err := adloop(append([]string{"ctr", "train", log, "--out", saved}, strings.Fields(flags)...)...); err != nil {
			f.Fatal(err)
		}
		file, _ := os.ReadFile(saved)
		payload, _, err := artifact.CTR.Open(file, ctrFormat)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		var m ctrSaved
		if m.parse(payload) != nil {
			return
		}
		a := &app{stdout: io.Discard}
		_ = a.print(nil, func(s sheet) { m.model.show(s, 5); s.tables(m.columnTables()) })
		m.summary()
		columns := len(m.Schema.Columns)
		probabilities := make([]float64, len(m.Schema.Classes))
		m.model.predictor()(&ctrRow{cells: make([][]byte, columns), numbers: make([]float64, columns)}, probabilities)
		if p := probabilities[m.decider().Decide(probabilities)]; math.IsNaN(p) || p < 0 || p > 1+1e-6 {
			t.Errorf("the probability is %v", p)
		}
	})
}
