-- Format version 1. Amounts are decimal text, times are Unix seconds, and boot ids are hexadecimal.

CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    reference TEXT NOT NULL,
    operator TEXT NOT NULL,
    declared TEXT NOT NULL,  -- JSON: amount by currency
    opened REAL NOT NULL,
    closed REAL
);
CREATE INDEX batches_by_reference ON batches (reference);

-- Events up to last_event are in the journal. That makes (module, boot, event) its key.
CREATE TABLE boots (
    id INTEGER PRIMARY KEY,
    module TEXT NOT NULL,
    boot TEXT NOT NULL,
    last_event INTEGER NOT NULL DEFAULT 0,
    UNIQUE (module, boot)
);

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,  -- as in its routes' tags
    batch INTEGER NOT NULL REFERENCES batches,
    boot INTEGER NOT NULL REFERENCES boots,
    started REAL NOT NULL,
    ended REAL,
    setup TEXT NOT NULL  -- JSON: greeting, model, design table, mode and limits
);
CREATE INDEX runs_by_batch ON runs (batch);

-- Items that have entered and not yet ended.
CREATE TABLE travelling (
    boot INTEGER NOT NULL REFERENCES boots,
    item INTEGER NOT NULL,
    run INTEGER NOT NULL REFERENCES runs (id),
    PRIMARY KEY (boot, item)
) WITHOUT ROWID;

CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs (id),
    item INTEGER NOT NULL,
    time REAL NOT NULL,
    pocket TEXT NOT NULL,  -- empty if it is unaccounted for
    currency TEXT NOT NULL,
    value TEXT NOT NULL,
    series TEXT NOT NULL,
    direction TEXT NOT NULL,
    grade TEXT NOT NULL,
    reasons TEXT NOT NULL,  -- separated by spaces
    length_mm REAL,
    width_mm REAL,
    skew_deg REAL,
    faces BLOB NOT NULL  -- MessagePack: each face's measurements
);
CREATE INDEX unaccounted ON items (run) WHERE pocket = '';

-- Counts by minute, and under minute 0 for all time, so that no report reads the items.
CREATE TABLE tallies (
    minute INTEGER NOT NULL,
    run INTEGER NOT NULL,
    pocket TEXT NOT NULL,
    currency TEXT NOT NULL,
    value TEXT NOT NULL,
    grade TEXT NOT NULL,
    reasons TEXT NOT NULL,
    notes INTEGER NOT NULL,
    PRIMARY KEY (minute, run, pocket, currency, value, grade, reasons)
) WITHOUT ROWID;

CREATE TRIGGER tally AFTER INSERT ON items BEGIN
    INSERT INTO tallies
    SELECT column1, new.run, new.pocket, new.currency, new.value, new.grade, new.reasons, 1
    FROM (VALUES (0), (max(1, CAST(new.time / 60 AS INTEGER)))) WHERE true
    ON CONFLICT DO UPDATE SET notes = notes + 1;
END;

CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    batch INTEGER,
    after_item INTEGER NOT NULL,  -- the newest of items.id at the time
    kind TEXT NOT NULL,
    who TEXT NOT NULL,
    why TEXT NOT NULL,
    details TEXT NOT NULL  -- JSON
);
CREATE INDEX entries_by_batch ON entries (batch, kind);

CREATE TABLE pictures (
    item INTEGER PRIMARY KEY REFERENCES items,
    bytes INTEGER NOT NULL,
    pixel_mm REAL NOT NULL,
    centre_x_mm REAL,
    centre_y_mm REAL,
    jpeg BLOB NOT NULL
);
