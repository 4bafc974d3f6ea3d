ALTER TABLE decisions ADD COLUMN placement TEXT;

CREATE TABLE placements (
  id     TEXT PRIMARY KEY,
  name   TEXT NOT NULL,
  layout TEXT NOT NULL,
  paused BOOLEAN NOT NULL
);

-- The ads that each campaign with any cap has handed out, imported ones aside; see ad.Delivered.
-- The counts are kept up only while it has a total or a daily cap.
CREATE TABLE caps (
  campaign_id TEXT PRIMARY KEY,
  total       BIGINT NOT NULL,
  day         BIGINT NOT NULL, -- Unix seconds; 0 if today is not known
  today       BIGINT NOT NULL
) WITHOUT ROWID;
INSERT INTO caps SELECT id, 0, 0, 0 FROM campaigns WHERE settings ->> 'max_impressions' > 0;
INSERT INTO caps SELECT campaign_id, 1, 0, 0 FROM decisions WHERE reason <> 'imported' AND campaign_id IN (SELECT campaign_id FROM caps)
  ON CONFLICT DO UPDATE SET total = total + 1;

-- When each known user last got ads of a campaign with a frequency cap.
CREATE TABLE frequencies (
  user_id     TEXT NOT NULL,
  campaign_id TEXT NOT NULL,
  times       BLOB NOT NULL, -- little-endian uint32, in Unix seconds, oldest first
  expires     BIGINT NOT NULL, -- Unix seconds
  PRIMARY KEY (user_id, campaign_id)
) WITHOUT ROWID;

-- Sums of the events, like totals, by the quarter of an hour in which their decision was made.
CREATE TABLE periods (
  campaign_id TEXT NOT NULL, -- '' for all
  start       BIGINT NOT NULL, -- Unix seconds
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, start)
) WITHOUT ROWID;
INSERT INTO periods
  SELECT d.campaign_id, (('0x' || hex(substr(d.id, 1, 6))) ->> '$') / 900000 * 900, e.type = 0, e.type = 1, e.type = 2, e.type = 3, e.value
  FROM events e CROSS JOIN decisions d WHERE d.id = e.request_id
  ON CONFLICT DO UPDATE SET impressions = impressions + excluded.impressions, viewable = viewable + excluded.viewable,
    clicks = clicks + excluded.clicks, conversions = conversions + excluded.conversions, value = value + excluded.value;
INSERT INTO periods SELECT '', start, sum(impressions), sum(viewable), sum(clicks), sum(conversions), sum(value) FROM periods GROUP BY start;

-- The same by placement, for the decisions that name one.
CREATE TABLE placement_totals (
  campaign_id TEXT NOT NULL,
  placement   TEXT NOT NULL,
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, placement)
) WITHOUT ROWID;

CREATE TABLE audit (
  serial  INTEGER PRIMARY KEY,
  at      BIGINT NOT NULL,
  actor   TEXT NOT NULL,
  action  TEXT NOT NULL,
  subject TEXT NOT NULL,
  detail  TEXT NOT NULL
);
