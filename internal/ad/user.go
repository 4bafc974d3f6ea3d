package ad

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
)

// A User is what a request says of the reader.
type User struct {
	ID       string
	Segment  string
	Features []string // sorted, each as name=value
}

// Limits on what is said of a reader.
const (
	MaxFeatures = 32
	MaxUserID   = 128
	MaxSegment  = 64
)

// A FeatureValue is a category. In JSON, a number or a truth value stands for its spelling, and null for none.
type FeatureValue string

// UnmarshalJSON reads any JSON value but an array or an object.
func (v *FeatureValue) UnmarshalJSON(raw []byte) error {
	switch {
	case raw[0] == '{' || raw[0] == '[':
		return Errorf(Invalid, "a feature's value must be text, a number, true or false")
	case raw[0] == '"' && bytes.IndexByte(raw, '\\') < 0 && utf8.Valid(raw):
		raw = raw[1 : len(raw)-1]
	case raw[0] == '"' || raw[0] == 'n':
		return json.Unmarshal(raw, (*string)(v))
	}
	*v = FeatureValue(raw)
	return nil
}

// NewUser checks what a request or a file says of a reader.
func NewUser(id, segment string, features map[string]FeatureValue) (User, error) {
	user := User{ID: id, Segment: segment}
	if len(features) > MaxFeatures {
		return user, Errorf(Invalid, "a user has at most %d features, not %d", MaxFeatures, len(features))
	}
	user.Features = make([]string, 0, len(features))
	for name, value := range features {
		if name == "" || len(name) > 64 || len(value) > 128 || strings.ContainsAny(name, "=\n\x00") || strings.ContainsAny(string(value), "\n\x00") {
			return user, Errorf(Invalid, "feature %.80q: a name has 1 to 64 bytes and no '=', a value at most 128, and both are one line", name)
		}
		if value != "" {
			user.Features = append(user.Features, name+"="+string(value))
		}
	}
	slices.Sort(user.Features)
	return user, cmp.Or(CheckText("user id", id, 0, MaxUserID), CheckText("segment", segment, 0, MaxSegment))
}
