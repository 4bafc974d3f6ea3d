package artifact_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/artifact"
)

func sealed(t testing.TB, k artifact.Kind, version uint16, payload []byte) []byte {
	t.Helper()
	file, err := k.Seal(version, payload)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// The checksum is that of Python's zlib.crc32.
func TestTheEnvelopeIsAsReleased(t *testing.T) {
	const want = "ADLOOPM\n\x04\x02\x00\x03\x00\x00\x00abc\x78\x46\xf1\x85"
	if got := sealed(t, artifact.CTR, 2, []byte("abc")); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	good := sealed(t, artifact.Safety, 1, []byte("some weights"))
	refused := func(file []byte, cause string) {
		t.Helper()
		if _, _, err := artifact.Safety.Open(file, 1); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("a file of %d bytes gives %v, want %q", len(file), err, cause)
		}
	}
	refused(nil, "empty")
	refused([]byte("text,label\n"), "not an adloop model")
	refused(append(slices.Clone(good), 0), "damaged")
	refused(sealed(t, artifact.Attribution, 1, nil), "holds an attribution model, not a safety model")
	refused(sealed(t, 200, 1, nil), "holds a newer model")
	refused(sealed(t, artifact.Safety, 2, nil), "upgrade adloop")
	for n := 1; n < len(good); n++ {
		refused(good[:n], "cut short")
	}
	for bit := range 8 * len(good) {
		file := slices.Clone(good)
		file[bit/8] ^= 1 << (bit % 8)
		refused(file, "model")
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestOnlyTheProgramsFilesHaveALimit(t *testing.T) {
	large, err := artifact.Read(endless{})
	if _, _, refusal := artifact.CTR.Open(large, 1); err != nil || refusal == nil || !strings.Contains(refusal.Error(), "limit of 64 MB") {
		t.Errorf("reading gives %v, and opening %v", err, refusal)
	}
	if _, err := artifact.CTR.Seal(1, large); err == nil {
		t.Error("a file was sealed that could not be opened")
	}
	if payload, err := artifact.Tree.OpenPart(sealed(t, artifact.Tree, 1, large), 1); err != nil || len(payload) != len(large) {
		t.Errorf("a large tree gives %d bytes and %v", len(payload), err)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(sealed(f, artifact.Clicks, 1, []byte("some weights")))
	f.Fuzz(func(t *testing.T, file []byte) {
		if payload, version, err := artifact.Clicks.Open(file, 3); err == nil && !bytes.Equal(sealed(t, artifact.Clicks, version, payload), file) {
			t.Error("a file opens that Seal would not have written")
		}
	})
}
