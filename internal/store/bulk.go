package store

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// A bulk insert has statements for 1, 2, 4, 8, 16 and 32 rows. One for many rows costs less a row.
type bulk struct {
	table            string
	columns          int
	sqlite, postgres [6]string
}

// newBulk inserts into the first columns of a table. With DO UPDATE, no two rows of one call may have the same key.
func newBulk(table string, columns int, onConflict string) *bulk {
	b := &bulk{table: table, columns: columns}
	for power := range b.sqlite {
		// SQLite takes quadratic time to bind numbered parameters.
		var plain, numbered []string
		for row := range 1 << power {
			parameters := make([]string, columns)
			for i := range parameters {
				parameters[i] = "$" + strconv.Itoa(row*columns+i+1)
			}
			plain, numbered = append(plain, questionMarks(columns)), append(numbered, "("+strings.Join(parameters, ", ")+")")
		}
		// An error ends the whole transaction, so SQLite need not copy pages to undo one statement.
		b.sqlite[power] = "INSERT OR FAIL INTO " + table + " VALUES " + strings.Join(plain, ", ") + " ON CONFLICT " + onConflict
		b.postgres[power] = "INSERT INTO " + table + " VALUES " + strings.Join(numbered, ", ") + " ON CONFLICT " + onConflict
	}
	return b
}

func questionMarks(n int) string { return "(?" + strings.Repeat(", ?", n-1) + ")" }

// inserts yields the statements that insert the cells of any number of rows.
func (q *session) inserts(b *bulk, cells []any) iter.Seq[query] {
	statements := &b.sqlite
	if q.onPostgres() {
		statements = &b.postgres
	}
	return func(yield func(query) bool) {
		for power := len(statements) - 1; power >= 0; power-- {
			for size := b.columns << power; len(cells) >= size; cells = cells[size:] {
				if !yield(q.query(statements[power], cells[:size]...)) {
					return
				}
			}
		}
	}
}

// insert takes the cells of any number of rows, and like later does not wait.
func (q *session) insert(b *bulk, cells []any) {
	for some := range q.inserts(b, cells) {
		q.later(some.statement, some.args...)
	}
}

// load is insert for rows that are known to be new. Postgres takes them by COPY.
func (q *session) load(b *bulk, cells []any) {
	if !q.onPostgres() || len(cells) == 0 {
		q.insert(b, cells)
		return
	}
	if slices.Contains(partitionedTables, b.table) {
		for row := range slices.Chunk(cells, b.columns) {
			q.makePartition(timeOfID(row[0]))
		}
	}
	if q.err == nil {
		q.fail(q.link.copy(q.ctx, b.table, b.columns, cells))
	}
}

// A lookup is a query for the rows of many keys.
type lookup struct {
	sqlite   []string // for 1, 2, 4 and so on keys
	postgres string
}

// newLookup takes a statement whose only parameter is written "IN (?)".
func newLookup(statement string) *lookup {
	l := &lookup{make([]string, 7), strings.Replace(statement, "IN (?)", "= ANY($1)", 1)}
	for power := range l.sqlite {
		l.sqlite[power] = strings.Replace(statement, "(?)", questionMarks(1<<power), 1)
	}
	return l
}

// newLookupOfEach takes a statement that is to run for each key, which is a text and is written "?".
func newLookupOfEach(statement string) *lookup {
	return &lookup{[]string{statement}, `SELECT found.* FROM unnest(CAST($1 AS text[])) wanted, LATERAL (` + strings.Replace(statement, "?", "wanted", 1) + `) found`}
}

// lookUp scans each row of some distinct keys into dest, in any order, and calls visit.
func lookUp[K string | int64 | []byte](q *session, l *lookup, keys []K, visit func(), dest ...any) {
	lookUpLater(q, l, keys, visit, dest...)
	q.flush()
}

// lookUpLater is lookUp by the next flush.
func lookUpLater[K string | int64 | []byte](q *session, l *lookup, keys []K, visit func(), dest ...any) {
	if q.onPostgres() && len(keys) > 0 {
		q.query(l.postgres, keys).later(visit, dest...)
		return
	}
	for some := range slices.Chunk(keys, 1<<(len(l.sqlite)-1)) {
		power := 0
		for 1<<power < len(some) {
			power++
		}
		args := make([]any, 1<<power) // the rest are NULL, which matches nothing
		for i, key := range some {
			args[i] = key
		}
		q.query(l.sqlite[power], args...).later(visit, dest...)
	}
}
