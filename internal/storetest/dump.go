package storetest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Dump returns the rows of adloop's tables in a Postgres database as text, each table's in order. Of a long
// table it gives only a digest. It leaves out the vector tables, which follow the others in their own time.
func Dump(address string) (dump string, err error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, conn.Close(ctx)) }()
	found, _ := conn.Query(ctx, `SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace('adloop')
		AND relkind IN ('r', 'p') AND NOT relispartition AND relname NOT LIKE '%vector%' ORDER BY 1`) // CollectRows has the error
	tables, err := pgx.CollectRows(found, pgx.RowTo[string])
	if err != nil || len(tables) == 0 {
		return "", err
	}
	for i, table := range tables {
		tables[i] = fmt.Sprintf(`(SELECT concat_ws(E'\n', '%s', count(*), sum(hashtextextended(t::text, 0)), CASE WHEN count(*) <= 100 THEN
			(SELECT string_agg(t::text, E'\n' ORDER BY t::text COLLATE "C") FROM adloop.%[1]s t) END) FROM adloop.%[1]s t)`, table)
	}
	err = conn.QueryRow(ctx, `SELECT concat_ws(E'\n', `+strings.Join(tables, ", ")+`)`, pgx.QueryExecModeExec).Scan(&dump)
	return dump, err
}
