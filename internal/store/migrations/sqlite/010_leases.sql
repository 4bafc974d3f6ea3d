-- Who does the work that must happen once, and which servers run; see leases.go.
CREATE TABLE leases (
  name   TEXT PRIMARY KEY,
  holder TEXT NOT NULL,
  ends   BIGINT NOT NULL
) WITHOUT ROWID;

-- The one clock that all processes share.
CREATE VIEW clock AS SELECT CAST((julianday('now') - 2440587.5) * 86400000 AS BIGINT) AS now;
