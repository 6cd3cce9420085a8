-- The folders of notes that a person had before they were removed, so that `ncl history forget` still finds them.
ALTER TABLE users ADD COLUMN former_uids_json TEXT NOT NULL DEFAULT '[]';
