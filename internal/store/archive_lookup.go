package store

import (
	"bytes"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// idsRemembered bounds the memory of an import whose rows jump between archives.
const idsRemembered = 16 << 20

// archivedIDs tells an import which decisions the archives have.
type archivedIDs struct {
	store *Store
	asOf  *session // the transaction that read the manifest
	manifest
	ids   map[string][]ad.RequestID // by file
	count int
}

func (a *archivedIDs) has(q *session, id ad.RequestID) bool {
	if a.asOf != q {
		if a.asOf == nil || q.setting(archiveRevisionSetting) != a.revision {
			a.manifest = a.store.manifest(q)
		}
		a.asOf = q
	}
	i, _ := slices.BinarySearchFunc(a.files, id[:], func(f archiveFile, id []byte) int { return bytes.Compare(f.last, id) })
	if i == len(a.files) || bytes.Compare(id[:], a.files[i].first) < 0 || q.err != nil {
		return false
	}
	f := a.files[i]
	if a.ids[f.name] == nil {
		if a.count += int(f.decisions); a.ids == nil || a.count > idsRemembered {
			a.ids, a.count = map[string][]ad.RequestID{}, int(f.decisions)
		}
		ids := make([]ad.RequestID, 0, f.decisions)
		q.fail(a.each(f, columnsNamed(requestIDColumn), func(rows []logRecord) error {
			for i := range rows {
				ids = append(ids, rows[i].ID)
			}
			return nil
		}))
		a.ids[f.name] = ids
	}
	_, found := slices.BinarySearchFunc(a.ids[f.name], id, compareIDs)
	return found
}
