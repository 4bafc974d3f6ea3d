package model_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/adloop/adloop/internal/model"
)

var smallSite = clickSite{campaigns: 4, creatives: 24, topics: 2, impressions: 1e5, rate: 0.02, effect: allEffects}

func TestClicksFileIsWholeAndRepeatable(t *testing.T) {
	rows := smallSite.log(1, 0)
	m := trainClicks(t, rows, nil)
	file := clicksFile(t, m)
	if !bytes.Equal(file, clicksFile(t, trainClicks(t, rows, nil))) {
		t.Error("equal input gave two models")
	}
	loaded, err := model.LoadClicks(file)
	if err != nil || !loaded.Relevant("device=mobile") {
		t.Fatalf("the loaded model lost its feature, or %v", err)
	}
	for _, row := range append(rows, smallSite.log(2, 0)...) {
		if m.Predict(row) != loaded.Predict(row) || opinion(m, row.Creative, row.Topic, row.Features...) != opinion(loaded, row.Creative, row.Topic, row.Features...) {
			t.Fatalf("the loaded model differs on %+v", row)
		}
	}
}

func TestDamagedClicksFilesAreRefused(t *testing.T) {
	file := clicksFile(t, trainClicks(t, smallSite.log(1, 0), nil))
	for at := 0; at < len(file); at += 1 + at/20 {
		flipped := slices.Clone(file)
		flipped[at] ^= 0x10
		for damage, data := range map[string][]byte{"cut": file[:at], "flipped": flipped} {
			if _, err := model.LoadClicks(data); err == nil {
				t.Errorf("a file %s at byte %d was read", damage, at)
			}
		}
	}
}

// FuzzLoadClicks mends the checksum, so that the damage reaches the contents.
func FuzzLoadClicks(f *testing.F) {
	rows := smallSite.log(1, 0)
	file := clicksFile(f, trainClicks(f, rows, nil))
	for at := 0; at < len(file); at += 1 + at/20 {
		f.Add(uint32(at), []byte{0xff, 0x7f})
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		data := slices.Clone(file[:len(file)-4])
		copy(data[int(at)%len(data):], patch)
		m, err := model.LoadClicks(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
		if err != nil {
			return
		}
		for _, row := range []model.ClickRow{rows[0], rows[len(rows)-1], {Creative: adCreative(0, 1, 2), Topic: 1, Features: adDevices[:1]}} {
			if p, o := m.Predict(row), opinion(m, row.Creative, row.Topic, row.Features...); !(p > 0 && p < 1) || math.IsNaN(o) {
				t.Errorf("probability %v, log ratio %v", p, o)
			}
		}
	})
}
