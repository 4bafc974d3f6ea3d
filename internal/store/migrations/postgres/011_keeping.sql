-- The Parquet files that hold old decisions. Those that are filed do not overlap.
CREATE TABLE archives (
  name        TEXT COLLATE "C" PRIMARY KEY,
  state       TEXT COLLATE "C" NOT NULL, -- draft, filed, or stale: to be removed
  first_id    BYTEA NOT NULL,
  last_id     BYTEA NOT NULL,
  decisions   BIGINT NOT NULL,
  imported    BIGINT NOT NULL,
  impressions BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  bytes       BIGINT NOT NULL,
  sha256      TEXT COLLATE "C" NOT NULL
);

-- Keys that sign no more, but whose links still work. The one in use is among the settings.
CREATE TABLE old_signing_keys (
  secret     TEXT COLLATE "C" PRIMARY KEY,
  retired_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL
);

-- The orders of archived conversions, so that one sent again still counts once.
CREATE TABLE archived_orders (
  order_id    TEXT COLLATE "C" NOT NULL,
  campaign_id TEXT COLLATE "C" NOT NULL,
  user_id     TEXT COLLATE "C",
  PRIMARY KEY (order_id, campaign_id)
);

ALTER TABLE holdout_cells ADD COLUMN converted BIGINT NOT NULL DEFAULT 0;
INSERT INTO holdout_cells
  SELECT d.campaign_id, d.holdout_share, d.reason = 'holdout', 0, 0, 0, count(*)
  FROM events e JOIN decisions d ON d.id = e.request_id
  WHERE e.type = 3 AND d.holdout_share > 0 AND d.reason IN ('ranked', 'holdout') GROUP BY 1, 2, 3
  ON CONFLICT (campaign_id, share, held_out, user_group) DO UPDATE SET converted = excluded.converted;
