package web

import (
	"net/netip"
	"time"
)

// SpendDay counts decisions against an address's daily allowance, which the rate limit would take an hour to let through.
func (s *Server) SpendDay(client netip.Addr, decisions int) {
	s.daily.allow(client, time.Now())
	s.daily.charge(client, decisions-1)
}

// SpendRelayed does the same for the allowance of an address that speaks for others.
func (s *Server) SpendRelayed(client netip.Addr, decisions int) {
	s.relayed.allow(client, time.Now())
	s.relayed.charge(client, decisions-1)
}
