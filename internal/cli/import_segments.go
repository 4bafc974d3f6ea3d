package cli

import (
	"cmp"
	"hash/maphash"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var segmentImport = importKind{
	name: "segments", unit: "user", short: "Put users in segments, for requests that name a user and no segment",
	long:    "FILE has the columns user and segment, with or without a header.",
	columns: []table.Column{required("user", "user_id"), required("segment", "segment_id")}, headerless: []string{"user", "segment"},
	read: readSegments,
}

func readSegments(_ *importRun, r *table.Reader, yield func(store.ImportRow) bool) error {
	userField, segmentField := r.Field("user"), r.Field("segment")
	seed, seen := maphash.MakeSeed(), map[uint64]uint64{} // hashes, since there may be many millions
	for r.Next() {
		user, segment := givenName(userField, table.Field.ID), givenName(segmentField, table.Field.ID)
		check(r, cmp.Or(ad.CheckText("user", user, 1, ad.MaxUserID), ad.CheckText("segment", segment, 1, ad.MaxSegment)))
		userHash, segmentHash := maphash.String(seed, user), maphash.String(seed, segment)
		if earlier, ok := seen[userHash]; ok && earlier != segmentHash {
			return r.Failf("user %q is in segment %q here, and in another in an earlier row", user, segment)
		}
		seen[userHash] = segmentHash
		if !yield(func(im *store.Importer) bool { return im.Segment(user, segment) }) {
			break
		}
	}
	return nil
}
