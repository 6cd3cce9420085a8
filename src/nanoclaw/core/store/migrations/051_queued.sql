-- A request is queued while its session waits for a sandbox. Thousands may be, and the look for new work that follows
-- every change of the store passes over them.
ALTER TABLE requests ADD COLUMN queued INTEGER NOT NULL DEFAULT 0;
CREATE INDEX unqueued_requests ON requests (session_id) WHERE outcome IS NULL AND NOT queued;
CREATE INDEX background_requests ON requests (id) WHERE outcome IS NULL AND kind = 'background';
