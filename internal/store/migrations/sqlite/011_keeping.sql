-- The Parquet files that hold old decisions. Those that are filed do not overlap.
CREATE TABLE archives (
  name        TEXT PRIMARY KEY,
  state       TEXT NOT NULL, -- draft, filed, or stale: to be removed
  first_id    BLOB NOT NULL,
  last_id     BLOB NOT NULL,
  decisions   BIGINT NOT NULL,
  imported    BIGINT NOT NULL,
  impressions BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  bytes       BIGINT NOT NULL,
  sha256      TEXT NOT NULL
);

-- Keys that sign no more, but whose links still work. The one in use is among the settings.
CREATE TABLE old_signing_keys (
  secret     TEXT PRIMARY KEY,
  retired_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL
);

-- The orders of archived conversions, so that one sent again still counts once.
CREATE TABLE archived_orders (
  order_id    TEXT NOT NULL,
  campaign_id TEXT NOT NULL,
  user_id     TEXT,
  PRIMARY KEY (order_id, campaign_id)
) WITHOUT ROWID;

ALTER TABLE holdout_cells ADD COLUMN converted BIGINT NOT NULL DEFAULT 0;
INSERT INTO holdout_cells
  SELECT d.campaign_id, d.holdout_share, d.reason = 'holdout', 0, 0, 0, count(*)
  FROM events e CROSS JOIN decisions d
  WHERE d.id = e.request_id AND e.type = 3 AND d.holdout_share > 0 AND d.reason IN ('ranked', 'holdout') GROUP BY 1, 2, 3
  ON CONFLICT (campaign_id, share, held_out, user_group) DO UPDATE SET converted = excluded.converted;
