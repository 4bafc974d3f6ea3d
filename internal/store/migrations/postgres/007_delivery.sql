-- SQLite's migration of this number says what the columns hold.

ALTER TABLE decisions ADD COLUMN placement TEXT COLLATE "C";

CREATE TABLE placements (
  id     TEXT COLLATE "C" PRIMARY KEY,
  name   TEXT COLLATE "C" NOT NULL,
  layout TEXT COLLATE "C" NOT NULL,
  paused BOOLEAN NOT NULL
);

CREATE TABLE caps (
  campaign_id TEXT COLLATE "C" PRIMARY KEY,
  total       BIGINT NOT NULL,
  day         BIGINT NOT NULL,
  today       BIGINT NOT NULL
) WITH (fillfactor = 60);

CREATE TABLE frequencies (
  user_id     TEXT COLLATE "C" NOT NULL,
  campaign_id TEXT COLLATE "C" NOT NULL,
  times       BYTEA NOT NULL,
  expires     BIGINT NOT NULL,
  PRIMARY KEY (user_id, campaign_id)
) WITH (fillfactor = 60);

CREATE TABLE periods (
  campaign_id TEXT COLLATE "C" NOT NULL,
  start       BIGINT NOT NULL,
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, start)
) WITH (fillfactor = 60);

CREATE TABLE placement_totals (
  campaign_id TEXT COLLATE "C" NOT NULL,
  placement   TEXT COLLATE "C" NOT NULL,
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, placement)
) WITH (fillfactor = 60);

CREATE TABLE audit (
  serial  BIGINT PRIMARY KEY,
  at      BIGINT NOT NULL,
  actor   TEXT COLLATE "C" NOT NULL,
  action  TEXT COLLATE "C" NOT NULL,
  subject TEXT COLLATE "C" NOT NULL,
  detail  TEXT COLLATE "C" NOT NULL
);
