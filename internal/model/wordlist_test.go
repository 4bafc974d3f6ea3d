package model

import (
	"slices"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

func TestWordlistIsWellFormed(t *testing.T) {
	for heading, entries := range text.Lists(wordlistFile) {
		words := strings.Fields(heading)
		if markNames[words[0]] == 0 && words[0] != "figurative" {
			t.Errorf("%q is not a mark", words[0])
		}
		for _, name := range words[1:] {
			_, err := ad.ParseCategory(name)
			isSubject := slices.ContainsFunc(text.Subjects(), func(s text.Subject) bool { return s.Name == name })
			if words[0] == "figurative" && !isSubject || words[0] != "figurative" && err != nil {
				t.Errorf("%q: %q is unknown", heading, name)
			}
		}
		for entry := range strings.SplitSeq(entries, ",") {
			if words[0] == "grim" && len(text.Words(entry)) > 2 {
				t.Errorf("%q is longer than the classifier's pairs", entry)
			}
			if words[0] != "sure" {
				continue
			}
			if v := ad.DefaultScreen().Judge(read(ad.Page{Title: entry}, nil).listed); !v.Blocked || v.Category.String() != words[1] {
				t.Errorf("%q of %q gives %+v", entry, heading, v)
			}
		}
	}
}
