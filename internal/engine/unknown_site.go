package engine

import "github.com/adloop/adloop/internal/ad"

// UnknownSite is the reason of an Unserved request that came from a site that is not registered. No report counts those.
const UnknownSite ad.Reason = "unknown_site"

// NoteUnknownSite remembers that the tag asked from a site that is not registered.
func (e *Engine) NoteUnknownSite(host string) {
	const longestHost = 253 + len(":65535")
	if len(host) <= longestHost {
		var refusal Answer
		refusal.ID, refusal.Reason = ad.NewRequestID(e.options.Now(), 0), UnknownSite
		e.delivery.unserved.add(&Request{Site: host}, &refusal)
	}
}
