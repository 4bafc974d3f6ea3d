package store

// A bulk insert has statements for 1, 2, 4, 8, 16 and 32 rows. One for many rows costs less a row.
type bulk struct {
	columns    int
	statements [6]string
}

func newBulk(table string, columns int, onConflict string) *bulk {
	b := &bulk{columns: columns}
	for power := range b.statements {
		b.statements[power] = "INSERT INTO " + table + " VALUES " + valueRows(1<<power, columns) + " ON CONFLICT " + onConflict
	}
	return b
}

// insert takes the cells of any number of rows, and reports whether a row was changed.
func (q *session) insert(b *bulk, cells []any) (changed bool) {
	for power := len(b.statements) - 1; power >= 0; power-- {
		for size := b.columns << power; len(cells) >= size; cells = cells[size:] {
			changed = q.exec(b.statements[power], cells[:size]...) || changed
		}
	}
	return changed
}
