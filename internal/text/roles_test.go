package text

import (
	"slices"
	"testing"
)

func TestACountedPluralIsNoVerb(t *testing.T) {
	for title, want := range map[string]string{"Five winter walks by the sea": "winter walks", "Three mountain hikes for a weekend": "mountain hikes"} {
		if got := KeyPhrases(title, "", 3); !slices.Contains(got, want) {
			t.Errorf("%s: got %q", title, got)
		}
	}
}
