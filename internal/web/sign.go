package web

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"sync"

	"github.com/adloop/adloop/internal/ad"
)

// A token is the event's type, the request's id, the campaign's id, and a signature of those.
// It names the campaign so that a click can be redirected while the store is down.
const (
	idAt          = 1
	campaignAt    = idAt + len(ad.RequestID{})
	signatureSize = 12
)

// Strict, so that a token has one spelling.
var tokenEncoding = base64.RawURLEncoding.Strict()

type signer struct{ macs sync.Pool }

type mac struct {
	hash.Hash
	scratch []byte
}

func (*signer) follow(context.Context) {}

func newSigner(c *Config) *signer {
	key := c.SigningKey
	return &signer{sync.Pool{New: func() any { return &mac{Hash: hmac.New(sha256.New, key)} }}}
}

func (s *signer) appendToken(dst []byte, event ad.EventType, id ad.RequestID, campaignID string) []byte {
	m, _ := s.macs.Get().(*mac)
	defer s.macs.Put(m)
	m.scratch = append(append(append(m.scratch[:0], byte(event)), id[:]...), campaignID...)
	size := len(m.scratch) + signatureSize
	m.Reset()
	m.Write(m.scratch)
	m.scratch = m.Sum(m.scratch)
	return tokenEncoding.AppendEncode(dst, m.scratch[:size])
}

// verify returns what a token for a type of event says, if this server signed it.
func (s *signer) verify(event ad.EventType, token string) (id ad.RequestID, campaignID string, ok bool) {
	raw, err := tokenEncoding.DecodeString(token)
	if err != nil || len(raw) <= campaignAt+signatureSize {
		return id, "", false
	}
	id, campaignID = ad.RequestID(raw[idAt:campaignAt]), string(raw[campaignAt:len(raw)-signatureSize])
	return id, campaignID, hmac.Equal([]byte(token), s.appendToken(nil, event, id, campaignID))
}
