package learn

import (
	"bytes"
	"testing"
)

// FuzzIdentify wants whatever file is taken to be stored in a form that is taken again, unchanged.
func FuzzIdentify(f *testing.F) {
	f.Add([]byte(`{"performance":1,"quality":0.2,"replaces":{"shoes":{"novelty":3}}}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Add([]byte("ADLOOPM\n\x01\x01\x00"))
	f.Fuzz(func(t *testing.T, file []byte) {
		loop, stored, err := Identify(file)
		if err != nil {
			return
		}
		if again, restored, err := Identify(stored); err != nil || again != loop || !bytes.Equal(restored, stored) {
			t.Errorf("%s %q became %s %q, %v", loop, stored, again, restored, err)
		}
	})
}
