package model

import (
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/text"
)

// tinySafetyPayload returns the contents of a small file with every part that a safety model can have.
func tinySafetyPayload(t testing.TB) []byte {
	t.Helper()
	m, err := TrainSafety([]ad.SafetyLabel{
		{Page: ad.Page{Title: "otters"}, Unsafe: true}, {Page: ad.Page{Title: "dice"}, Unsafe: true, Category: "gambling"},
	}, 1)
	if err != nil {
		t.Fatal(err)
	}
	m.news = newsModel{grams: text.NewIndex(text.Terms("otters")), weights: make([]int16, numHeads)}
	file, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return artifact.Payload(file)
}

func sealPayload(t testing.TB, payload []byte, k artifact.Kind, version uint16) []byte {
	t.Helper()
	file, err := (&encoder{payload}).seal(k, version)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestBadSafetyFilesAreRefused(t *testing.T) {
	payload := tinySafetyPayload(t)
	good := sealPayload(t, payload, artifact.Safety, safetyVersion)
	if _, err := LoadSafety(good); err != nil {
		t.Fatal(err)
	}
	refused := func(file []byte, cause string) {
		t.Helper()
		if _, err := LoadSafety(file); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("a file of %d bytes gives %v, want %q", len(file), err, cause)
		}
	}
	refused(sealPayload(t, payload, artifact.Clicks, 1), "holds a clicks model")
	refused(sealPayload(t, payload, artifact.Safety, safetyVersion+1), "upgrade adloop")
	refused(sealPayload(t, append(slices.Clone(payload), 0), artifact.Safety, safetyVersion), "damaged")
	for n := range payload {
		refused(sealPayload(t, payload[:n], artifact.Safety, safetyVersion), "damaged")
	}
}

// The checksum is made right, so that the fuzzer reaches the contents.
func FuzzLoadSafety(f *testing.F) {
	payload := tinySafetyPayload(f)
	for i := range payload {
		changed := slices.Clone(payload)
		changed[i] ^= 0x7f
		f.Add(changed)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		m, err := LoadSafety(sealPayload(t, payload, artifact.Safety, safetyVersion))
		if err != nil {
			return
		}
		for _, p := range m.Risk(ad.Page{Title: "otters", Text: "otters play dice"}) {
			if !(0 <= p && p <= 1) {
				t.Errorf("a loaded model gives the probability %v", p)
			}
		}
	})
}
