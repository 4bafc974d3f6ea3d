-- Imported from other channels.
CREATE TABLE touches (
  user_id    TEXT NOT NULL,
  at         BIGINT NOT NULL, -- Unix microseconds
  brand      TEXT NOT NULL,
  channel    TEXT NOT NULL,
  conversion BOOLEAN NOT NULL,
  repeat     INTEGER NOT NULL, -- tells apart rows of one file that agree so far
  value      DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (user_id, at, brand, channel, conversion, repeat)
) WITHOUT ROWID;

-- A known user's orders for a decision that had converted already, or with the campaign '' for a user who has only
-- imported touches. Only attribution counts them.
CREATE TABLE further_orders (
  user_id     TEXT NOT NULL,
  order_id    TEXT NOT NULL,
  campaign_id TEXT NOT NULL,
  at          BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (user_id, order_id)
) WITHOUT ROWID;

-- What a campaign whose goal is conversions learns from. It is worked out from the log and the two tables above.
CREATE TABLE credits (
  campaign_id TEXT NOT NULL,
  candidate   INTEGER NOT NULL,
  segment     TEXT NOT NULL,
  topic       INTEGER NOT NULL,
  shown_at    BIGINT NOT NULL, -- Unix seconds
  impressions BIGINT NOT NULL,
  credit      DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, candidate, segment, topic)
) WITHOUT ROWID;
