package store

import "sync"

// archiveState is what a process knows of the archives besides their table.
type archiveState struct {
	beside   string // the SQLite file
	override string
	erasing  sync.Mutex
}
