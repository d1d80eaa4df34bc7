-- Format 3: recsys_forgotten holds lasting tombstones, which src/store/tombstones.rs describes. Its rows of format 2
-- held hashes that could be reversed.

DELETE FROM main.recsys_forgotten;
CREATE UNIQUE INDEX IF NOT EXISTS main.recsys_forgotten_by_hash ON recsys_forgotten (user_hash);

-- Who was put in which arm of an experiment. As in format 2, a user's own table of this name is left as it is.
CREATE TABLE IF NOT EXISTS main.recsys_exposures (experiment TEXT, user TEXT, arm TEXT, at NUMERIC);

-- What is known of each user, such as their country. A user's own table of this name is left as it is too.
CREATE TABLE IF NOT EXISTS main.recsys_user_attributes (user TEXT, name TEXT, value);
