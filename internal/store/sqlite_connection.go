package store

import (
	"context"
	"database/sql"
	"errors"
)

// A sqlConnection is a connection by way of database/sql.
type sqlConnection struct {
	db interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

func (c sqlConnection) exec(ctx context.Context, statement string, args []any) (bool, error) {
	result, err := c.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	changed, err := result.RowsAffected()
	return changed > 0, err
}

func (c sqlConnection) query(ctx context.Context, statement string, args []any) (cursor, error) {
	rows, err := c.db.QueryContext(ctx, statement, args...) //nolint:rowserrcheck // finish does
	return sqlCursor{rows}, err
}

type sqlCursor struct{ *sql.Rows }

func (c sqlCursor) finish() error { return errors.Join(c.Err(), c.Close()) }

// A writer is the one connection that writes. It prepares each statement once.
type writer struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (w *writer) prepare(ctx context.Context, statement string) (*sql.Stmt, error) {
	if prepared, ok := w.statements[statement]; ok {
		return prepared, nil
	}
	prepared, err := w.conn.PrepareContext(ctx, statement)
	if err == nil {
		w.statements[statement] = prepared
	}
	return prepared, err
}

func (w *writer) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	prepared, err := w.prepare(ctx, statement)
	if err != nil {
		return nil, err
	}
	return prepared.ExecContext(ctx, args...)
}

func (w *writer) QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error) {
	prepared, err := w.prepare(ctx, statement)
	if err != nil {
		return nil, err
	}
	return prepared.QueryContext(ctx, args...)
}

func (w *writer) close() error {
	var errs []error
	for _, prepared := range w.statements {
		errs = append(errs, prepared.Close())
	}
	return errors.Join(append(errs, w.conn.Close())...)
}
