package web

import (
	"fmt"
	"hash/maphash"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

func (s *Config) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(s.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(address) })
}

func peerAddress(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // the server wrote it
	return peer.Addr().Unmap()
}

// ClientAddress walks back through trusted proxies. What lies before the first other hop is the client's own claim.
func (s *Config) ClientAddress(r *http.Request) netip.Addr {
	address := peerAddress(r)
	for hops := strings.Join(r.Header["X-Forwarded-For"], ","); hops != "" && s.trusts(address); {
		comma := strings.LastIndexByte(hops, ',')
		hop := strings.TrimSpace(hops[comma+1:])
		earlier, err := netip.ParseAddr(hop)
		if err != nil { // some load balancers add the port
			withPort, err := netip.ParseAddrPort(hop)
			if earlier = withPort.Addr(); err != nil {
				break
			}
		}
		address, hops = earlier.Unmap(), hops[:max(comma, 0)]
	}
	return address
}

// relays reports whether the client says that it speaks for another.
func relays(r *http.Request, client netip.Addr) bool {
	first, _, _ := strings.Cut(r.Header.Get("X-Forwarded-For"), ",")
	return first != "" && !strings.Contains(first, client.String())
}

// BaseURL returns the address at which readers reach the server, without a final slash.
func (s *Config) BaseURL(r *http.Request) string { return string(s.appendBaseURL(nil, r)) }

func (s *Config) appendBaseURL(dst []byte, r *http.Request) []byte {
	if s.PublicURL != "" {
		return append(dst, s.PublicURL...)
	}
	scheme := "http://"
	if r.Header.Get("X-Forwarded-Proto") == "https" && s.trusts(peerAddress(r)) {
		scheme = "https://"
	}
	host := r.Host
	if host == "" { // HTTP/1.0 need not name it
		host = fmt.Sprint(r.Context().Value(http.LocalAddrContextKey))
	}
	return append(append(dst, scheme...), host...)
}

const (
	burst       = 10 * time.Second // for which a client may save up its rate
	dailyFactor = 2000             // a client's logged decisions in a day, in times its rate
	relayFactor = 10               // the further days' worth of one that speaks for others
)

// A limiter holds each client to a rate in fixed memory: clients whose addresses hash alike share an allowance.
type limiter struct {
	seed            maphash.Seed
	interval, burst time.Duration
	busy            [1 << 16]atomic.Int64 // until when each allowance is spent, in Unix nanoseconds
}

func newLimiter(perSecond float64) *limiter { return newLimiterSaving(perSecond, burst) }

func newDailyLimiter(perSecond float64) *limiter {
	const day = 24 * time.Hour
	return newLimiterSaving(dailyFactor*perSecond/day.Seconds(), day)
}

func newLimiterSaving(perSecond float64, burst time.Duration) *limiter {
	if perSecond == 0 {
		return nil
	}
	return &limiter{seed: maphash.MakeSeed(), interval: time.Duration(min(1/perSecond, 1e6) * float64(time.Second)), burst: burst}
}

func (l *limiter) allow(client netip.Addr, now time.Time) bool {
	if l == nil {
		return true
	}
	busy := l.allowance(client)
	for {
		until := busy.Load()
		if until > now.Add(l.burst).UnixNano() {
			return false
		}
		if busy.CompareAndSwap(until, max(until, now.UnixNano())+int64(l.interval)) {
			return true
		}
	}
}

// charge counts more requests against a client that has just been allowed one.
func (l *limiter) charge(client netip.Addr, requests int) {
	if l != nil {
		l.allowance(client).Add(int64(requests) * int64(l.interval))
	}
}

func (l *limiter) allowance(client netip.Addr) *atomic.Int64 {
	if client.Is6() { // one household has a whole /64
		client = netip.PrefixFrom(client, 64).Masked().Addr()
	}
	return &l.busy[maphash.Comparable(l.seed, client.As16())%uint64(len(l.busy))]
}
