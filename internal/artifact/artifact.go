// Package artifact is the envelope of every saved model: it names the kind and its format, and holds a checksum.
//
// The reranker's weights and the prompt program have none. They are JSON that people and DSPy write too.
//
//nolint:misspell // the package is named as the rest of the code spells it
package artifact

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
)

// MaxFileSize is the size of the largest model file that the program reads or writes.
const MaxFileSize = 64 << 20

// An envelope is, in little-endian order: the magic, the kind (1 byte), the kind's format
// version (2), the payload's length (4), the payload, and the CRC-32 (IEEE) of all that (4).
const (
	magic     = "ADLOOPM\n"
	kindAt    = len(magic)
	versionAt = kindAt + 1
	lengthAt  = versionAt + 2
	payloadAt = lengthAt + 4
)

// A Kind says which model an envelope holds. The values are stored, so add new ones only at the end.
type Kind uint8

// The program's files, and from Policy on what the public packages' MarshalBinary methods return.
const (
	Safety Kind = iota + 1
	Quality
	Clicks
	CTR
	Attribution
	Policy
	Learner
	Tree
	Additive
	Logistic
	Markov
	Rule
	LSTM
)

var names = [...]string{
	Safety: "safety", Quality: "quality", Clicks: "clicks", CTR: "ctr", Attribution: "attribution",
	Policy: "bandit.Learner", Learner: "ctr.Learner", Tree: "c45.Tree", Additive: "attribution.Additive",
	Logistic: "attribution.Logistic", Markov: "attribution.Markov", Rule: "attribution.Rule", LSTM: "lstm.Model",
}

func (k Kind) String() string {
	if k == 0 || int(k) >= len(names) {
		return "newer"
	}
	return names[k]
}

// limit is the most bytes of an envelope. Another program's own models are bounded only by the format.
func (k Kind) limit() int64 {
	if k < Policy {
		return MaxFileSize
	}
	return math.MaxUint32
}

// Seal returns the envelope that holds a payload in a version of the kind's format.
func (k Kind) Seal(version uint16, payload []byte) ([]byte, error) {
	return k.Finish(version, append(Begin(len(payload)), payload...))
}

// Begin returns a buffer with room for a payload of this size. To append to it and Finish is Seal without a copy.
func Begin(size int) []byte { return make([]byte, payloadAt, payloadAt+size+crc32.Size) }

// Finish seals what was appended to the buffer of Begin.
func (k Kind) Finish(version uint16, file []byte) ([]byte, error) {
	if size := int64(len(file) + crc32.Size); size > k.limit() {
		return nil, fmt.Errorf("the %s model needs %d MB; the limit is %d MB", k, size>>20, k.limit()>>20)
	}
	copy(file, magic)
	file[kindAt] = byte(k)
	binary.LittleEndian.PutUint16(file[versionAt:], version)
	binary.LittleEndian.PutUint32(file[lengthAt:], uint32(len(file)-payloadAt))
	return binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file)), nil
}

// Open checks an envelope that should be of this kind, in a format up to newest.
func (k Kind) Open(file []byte, newest uint16) (payload []byte, version uint16, err error) {
	switch {
	case int64(len(file)) > k.limit():
		return nil, 0, fmt.Errorf("the model file is larger than the limit of %d MB", k.limit()>>20)
	case len(file) == 0:
		return nil, 0, errors.New("the model file is empty")
	case !bytes.HasPrefix([]byte(magic), file[:min(len(file), len(magic))]):
		return nil, 0, errors.New("this is not an adloop model file")
	case len(file) < payloadAt:
		return nil, 0, fmt.Errorf("the model file is cut short: it has only %d bytes", len(file))
	}
	size := int64(payloadAt+crc32.Size) + int64(binary.LittleEndian.Uint32(file[lengthAt:]))
	end := len(file) - crc32.Size
	switch version = binary.LittleEndian.Uint16(file[versionAt:]); {
	case int64(len(file)) < size:
		return nil, 0, fmt.Errorf("the model file is cut short: it has %d of %d bytes", len(file), size)
	case int64(len(file)) > size || crc32.ChecksumIEEE(file[:end]) != binary.LittleEndian.Uint32(file[end:]):
		return nil, 0, errors.New("the model file is damaged: its checksum does not match")
	case KindOf(file) != k:
		return nil, 0, fmt.Errorf("the file holds %s, not %s", KindOf(file).aModel(), k.aModel())
	case version > newest:
		return nil, 0, fmt.Errorf("the %s model has format %d, and this adloop reads up to %d; upgrade adloop", k, version, newest)
	}
	return Payload(file), version, nil
}

func (k Kind) aModel() string {
	if name := k.String(); name[0] == 'a' {
		return "an " + name + " model"
	}
	return "a " + k.String() + " model"
}

// OpenPart is Open for a model that may also come as its bare payload: it does inside a ctr or attribution
// file, and did from the first release's MarshalBinary. No such payload starts like an envelope.
func (k Kind) OpenPart(data []byte, newest uint16) (payload []byte, err error) {
	if !bytes.HasPrefix(data, []byte(magic)) {
		return data, nil
	}
	payload, _, err = k.Open(data, newest)
	return payload, err
}

// Payload returns that of an envelope which is known to be whole.
func Payload(file []byte) []byte { return file[payloadAt : len(file)-crc32.Size] }

// PayloadOf returns the bare payload of a model of the public packages, to be put inside another envelope.
func PayloadOf(model interface{ MarshalBinary() ([]byte, error) }) ([]byte, error) {
	file, err := model.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return Payload(file), nil
}

// KindOf returns the kind that a file claims to be, without checking it.
func KindOf(file []byte) Kind {
	if len(file) <= kindAt {
		return 0
	}
	return Kind(file[kindAt])
}

// Read reads a model file, but no more of it than Open needs to refuse one that is too large.
func Read(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, MaxFileSize+1)) }

// Plausible reports whether stored numbers are small enough that no sum of them overflows.
func Plausible[T float32 | float64](numbers ...T) bool {
	for _, x := range numbers {
		if !(math.Abs(float64(x)) < 1e9) {
			return false
		}
	}
	return true
}
