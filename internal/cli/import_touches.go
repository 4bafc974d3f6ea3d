package cli

import (
	"hash/maphash"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var touchImport = importKind{
	name: "touches", unit: "row", short: "Add users' touches and conversions from other channels, for attribution", strict: true,
	long: "FILE has the columns user_id, time and channel, and may have conversion, value and brand.",
	columns: []table.Column{
		required("user_id", "user"), required("time", "timestamp"), required("channel"),
		notAs(optional("conversion", "converted"), "purchase", "purchases", "is_conversion"),
		notAs(optional("value", "conversion_value"), "revenue", "order_value", "amount"), notAs(optional("brand", "brand_id"), "advertiser"),
	},
	read: readTouches,
}

func readTouches(_ *importRun, r *table.Reader, yield func(store.ImportRow) bool) error {
	user, at, channel, conversion, value, brand := r.Field("user_id"), r.Field("time"), r.Field("channel"), r.Field("conversion"), r.Field("value"), r.Field("brand")
	seed, seen := maphash.MakeSeed(), map[uint64]int32{} // hashes, since there may be many millions
	for r.Next() {
		t := ad.Touch{UserID: givenID(user), At: at.Time().UTC().Truncate(time.Microsecond), Brand: givenName(brand, table.Field.String), Channel: givenID(channel)}
		worth := orElse(value, table.Field.Amount, 0)
		t.Conversion = orElse(conversion, table.Field.Bool, worth > 0)
		key := maphash.Comparable(seed, t)
		t.Value = worth
		if check(r, t.Check()); !t.Conversion {
			t.Value = 0
		}
		repeat := int(seen[key])
		if seen[key]++; !yield(func(im *store.Importer) bool { return im.Touch(t, repeat) }) {
			break
		}
	}
	return nil
}
