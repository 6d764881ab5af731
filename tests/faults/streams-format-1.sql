-- streams.db in format 1. Every later release must open it, so never change this file.
-- The centroids are made up: 192 little-endian floats, of which one is 1.
PRAGMA user_version = 1;
CREATE TABLE streams (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, head TEXT NOT NULL);
CREATE TABLE speakers (
    stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    speaker INTEGER NOT NULL,
    embedder TEXT NOT NULL,
    centroid BLOB NOT NULL,
    pieces INTEGER NOT NULL,
    last_heard INTEGER NOT NULL,
    PRIMARY KEY (stream, speaker)
);
CREATE TABLE turns (
    stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    end INTEGER NOT NULL,
    speaker INTEGER NOT NULL,
    start INTEGER NOT NULL,
    PRIMARY KEY (stream, end, speaker)
) WITHOUT ROWID;
CREATE TABLE trackers (
    stream INTEGER PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    embedder TEXT NOT NULL,
    core BLOB NOT NULL
);
CREATE TABLE history (
    stream INTEGER NOT NULL REFERENCES trackers ON DELETE CASCADE,
    page INTEGER NOT NULL,
    blocks BLOB NOT NULL,
    PRIMARY KEY (stream, page)
);

-- "Active" a minute ago, whenever this is read.
INSERT INTO streams VALUES (1, 'open', json_set('{
    "source": "socket",
    "options": {"encoding": "s16le", "sample_rate": 16000, "channels": 1, "latency": 1.0, "max_speakers": null},
    "frames": 160000, "received_at": 1798192800.5, "labelled": 10.0, "kept_from": 0.0, "seq": 9,
    "ids_given": 3, "names": {"S3": "Zoë"}, "end": null
}', '$.active_at', unixepoch() - 60.0));
INSERT INTO speakers VALUES
    (1, 1, 'campplus', unhex('0000803F' || hex(zeroblob(764))), 7, 4500),
    (1, 3, 'campplus', unhex(hex(zeroblob(764)) || '0000803F'), 9, 10000);
INSERT INTO turns VALUES (1, 4500, 1, 250), (1, 10000, 3, 4000);

INSERT INTO streams VALUES (2, 'ended', json_set('{
    "source": "socket",
    "options": {"encoding": "mulaw", "sample_rate": 8000, "channels": 2, "latency": 0.5, "max_speakers": 2},
    "frames": 24000, "received_at": 1798192700.0, "labelled": 3.0, "kept_from": 1.0, "seq": 5,
    "ids_given": 1, "names": {}, "end": "end"
}', '$.active_at', unixepoch() - 60.0));
INSERT INTO turns VALUES (2, 2750, 1, 1000);
