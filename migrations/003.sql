-- Format 3: recsys_forgotten holds lasting tombstones, which src/store/tombstones.rs describes. Its rows of format 2
-- held hashes that could be reversed.

DELETE FROM main.recsys_forgotten;
CREATE UNIQUE INDEX IF NOT EXISTS main.recsys_forgotten_by_hash ON recsys_forgotten (user_hash);
