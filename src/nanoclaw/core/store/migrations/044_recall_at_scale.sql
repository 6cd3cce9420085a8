-- What lets a search do about the same work in an archive of any size.

ALTER TABLE rooms ADD COLUMN size INTEGER NOT NULL DEFAULT 0; -- Its passages.
UPDATE rooms SET size = (SELECT count(*) FROM passages WHERE room_id = rooms.id);
CREATE INDEX passages_by_sender ON passages (sender);
CREATE INDEX passages_by_title ON passages (title, room_id) WHERE title != '';

-- The index also knows a passage's room and month, so that a search can skip the others. No word holds a '§'.
DROP TRIGGER passages_are_indexed;
DROP TRIGGER passages_are_unindexed;
DROP TABLE passage_index;
CREATE VIEW indexed_passages AS
SELECT id, words, about, '§' || room_id || ' §§' || replace(substr(time, 1, 7), '-', '') AS place FROM passages;
CREATE VIRTUAL TABLE passage_index USING fts5(
    words, about, place, content = indexed_passages, content_rowid = id, tokenize = ascii, columnsize = 0
);
INSERT INTO passage_index (passage_index) VALUES ('rebuild');
CREATE TRIGGER passages_are_indexed AFTER INSERT ON passages BEGIN
    INSERT INTO passage_index (rowid, words, about, place) SELECT * FROM indexed_passages WHERE id = new.id;
    UPDATE rooms SET size = size + 1 WHERE id = new.room_id;
END;
CREATE TRIGGER passages_are_unindexed BEFORE DELETE ON passages BEGIN
    INSERT INTO passage_index (passage_index, rowid, words, about, place)
    SELECT 'delete', * FROM indexed_passages WHERE id = old.id;
    UPDATE rooms SET size = size - 1 WHERE id = old.room_id;
END;

-- As `vectors`, which are the English model's.
CREATE TABLE multilingual_vectors (
    passage_id INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
    vector     BLOB NOT NULL
);

-- A few hundred vectors that are near each other.
CREATE TABLE cells (
    id      INTEGER PRIMARY KEY,
    vectors TEXT NOT NULL,                         -- the table that they are from; the same for all cells
    size    INTEGER NOT NULL,                      -- how many were put in, with those that have since been deleted
    centre  BLOB NOT NULL                          -- their mean when the cell was made
);

-- A vector in short: for each dimension, one bit that says on which side of its cell's centre it lies.
CREATE TABLE sketches (
    cell_id    INTEGER NOT NULL,
    room_id    INTEGER NOT NULL,
    passage_id INTEGER NOT NULL UNIQUE REFERENCES passages ON DELETE CASCADE,
    signs      BLOB NOT NULL,
    PRIMARY KEY (cell_id, room_id, passage_id)
) WITHOUT ROWID;
CREATE INDEX sketches_by_room ON sketches (room_id, cell_id, signs);
