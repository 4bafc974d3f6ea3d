package attribution

import (
	"encoding/json"
	"errors"

	"github.com/adloop/adloop/internal/artifact"
)

// fileFormat is the version of this package's payloads, which are JSON.
const fileFormat = 1

var errDamaged = errors.New("the model is damaged: its contents do not fit its format")

func save(kind artifact.Kind, stored any) ([]byte, error) {
	payload, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	return kind.Seal(fileFormat, payload)
}

// restore reverses save, and then asks whether what it read makes sense.
func restore(kind artifact.Kind, data []byte, stored any, valid func() bool) error {
	payload, err := kind.OpenPart(data, fileFormat)
	if err == nil && (json.Unmarshal(payload, stored) != nil || !valid()) {
		return errDamaged
	}
	return err
}
