package web

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/storetest"
)

var signedID = ad.NewRequestID(time.Unix(1.8e9, 0), 7)

func tokenBy(s *signer) string { return string(s.appendToken(nil, ad.Click, signedID, "shoes")) }

func accepts(s *signer, token string) bool {
	id, campaign, ok := s.verify(ad.Click, token)
	return ok && id == signedID && campaign == "shoes"
}

func TestSignersShareTheStoresKeys(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	db, err := store.Open(t.Context(), storetest.New(t), store.Options{Create: true, Throwaway: true})
	must(err)
	defer db.Close()
	key, err := db.StartServing(t.Context(), time.Minute)
	must(err)
	config := &Config{Store: db, SigningKey: key}
	quick, slow := newSigner(config), newSigner(config)
	first := tokenBy(slow)

	must(db.RotateSigningKey(t.Context(), time.Now(), time.Hour))
	quick.load()
	second := tokenBy(quick)
	if second == first || tokenBy(slow) != first || !accepts(quick, first) {
		t.Error("the server that has polled should sign anew, and accept what the other still signs")
	}
	if !accepts(slow, second) {
		t.Error("a server that has not polled refuses the new key")
	}

	must(db.RotateSigningKey(t.Context(), time.Now().Add(-2*time.Minute), time.Minute))
	if quick.load(); accepts(quick, second) || !accepts(quick, first) {
		t.Error("of two old keys, just the expired one should be refused")
	}
	third := tokenBy(quick)
	must(db.DropSigningKey(t.Context(), time.Now(), "all"))
	if quick.load(); accepts(quick, first) || accepts(quick, third) || !accepts(slow, tokenBy(quick)) {
		t.Error("after dropping all keys, only the new one should be accepted")
	}
}

func TestForgedTokensShareFewQueriesAndAnOutageKeepsTheKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queries atomic.Int64
		s := &signer{loading: make(chan struct{}, 1), list: func(context.Context, time.Time) ([]store.SigningKey, error) {
			queries.Add(1)
			return nil, errors.New("the store is down")
		}}
		s.keys.Store(&[]*signingKey{newSigningKey("secret")})
		forged := string(newSigningKey("guess").appendToken(nil, ad.Click, signedID, "shoes"))
		var callers sync.WaitGroup
		for i := range 1000 {
			callers.Go(func() {
				if time.Sleep(time.Duration(i) * 100 * time.Microsecond); accepts(s, forged) {
					t.Error("a forged token was accepted")
				}
			})
		}
		if callers.Wait(); queries.Load() > 13 || !accepts(s, tokenBy(s)) {
			t.Errorf("1,000 forged tokens in 100 ms made %d queries, or the key is lost", queries.Load())
		}
	})
}

func BenchmarkSigning(b *testing.B) {
	s := &signer{}
	s.keys.Store(&[]*signingKey{newSigningKey("secret")})
	token := make([]byte, 0, 100)
	b.ReportAllocs()
	for b.Loop() {
		s.appendToken(token, ad.Click, signedID, "shoes")
	}
}
