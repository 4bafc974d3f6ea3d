package web

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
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

const (
	keysPolledEvery   = 100 * time.Millisecond
	leastBetweenLoads = 10 * time.Millisecond // however many forged tokens come
	keyLoadTimeout    = time.Second
)

// A signer signs with the store's newest key, and accepts the older ones that the store still has.
type signer struct {
	keys atomic.Pointer[[]*signingKey] // the first one signs
	list func(context.Context, time.Time) ([]store.SigningKey, error)

	loading   chan struct{} // has a value while the keys are being loaded
	loadBegan time.Time
}

type signingKey struct {
	secret string
	macs   sync.Pool
}

type mac struct {
	hash.Hash
	scratch []byte
}

func newSigningKey(secret string) *signingKey {
	return &signingKey{secret, sync.Pool{New: func() any { return &mac{Hash: hmac.New(sha256.New, []byte(secret))} }}}
}

func newSigner(c *Config) *signer {
	s := &signer{list: c.Store.SigningKeys, loading: make(chan struct{}, 1)}
	s.keys.Store(&[]*signingKey{newSigningKey(string(c.SigningKey))})
	s.load()
	return s
}

// follow keeps the keys up to date until the context ends.
func (s *signer) follow(ctx context.Context) {
	ticker := time.NewTicker(keysPolledEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.load()
		}
	}
}

// load makes the keys as new as the call, unless the store is down. Those who call at once share one query.
func (s *signer) load() {
	called := time.Now()
	s.loading <- struct{}{}
	defer func() { <-s.loading }()
	if s.loadBegan.After(called) {
		return
	}
	if wait := s.loadBegan.Add(leastBetweenLoads); wait.After(called) {
		time.Sleep(time.Until(wait))
	}
	s.loadBegan = time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), keyLoadTimeout)
	defer cancel()
	stored, err := s.list(ctx, s.loadBegan)
	if err != nil || len(stored) == 0 || slices.EqualFunc(stored, *s.keys.Load(), func(a store.SigningKey, b *signingKey) bool { return a.Secret == b.secret }) {
		return
	}
	keys := make([]*signingKey, len(stored))
	for i, key := range stored {
		keys[i] = newSigningKey(key.Secret)
	}
	s.keys.Store(&keys)
}

func (s *signer) appendToken(dst []byte, event ad.EventType, id ad.RequestID, campaignID string) []byte {
	return (*s.keys.Load())[0].appendToken(dst, event, id, campaignID)
}

func (k *signingKey) appendToken(dst []byte, event ad.EventType, id ad.RequestID, campaignID string) []byte {
	m, _ := k.macs.Get().(*mac)
	defer k.macs.Put(m)
	m.scratch = append(append(append(m.scratch[:0], byte(event)), id[:]...), campaignID...)
	size := len(m.scratch) + signatureSize
	m.Reset()
	m.Write(m.scratch)
	m.scratch = m.Sum(m.scratch)
	return tokenEncoding.AppendEncode(dst, m.scratch[:size])
}

// verify returns what a token for a type of event says, if a server of this database signed it.
func (s *signer) verify(event ad.EventType, token string) (id ad.RequestID, campaignID string, ok bool) {
	var room, signedRoom [128]byte
	raw, err := tokenEncoding.AppendDecode(room[:0], []byte(token))
	if err != nil || len(raw) <= campaignAt+signatureSize || raw[0] != byte(event) {
		return id, "", false
	}
	id, campaignID = ad.RequestID(raw[idAt:campaignAt]), string(raw[campaignAt:len(raw)-signatureSize])
	signed := func(k *signingKey) bool {
		return hmac.Equal([]byte(token), k.appendToken(signedRoom[:0], event, id, campaignID))
	}
	if slices.ContainsFunc(*s.keys.Load(), signed) {
		return id, campaignID, true
	}
	s.load() // another server may have had a new key first
	return id, campaignID, slices.ContainsFunc(*s.keys.Load(), signed)
}
