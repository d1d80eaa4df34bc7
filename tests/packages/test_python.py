"""The installed wheel, and the exported vectors as gensim reads them. run.sh runs this beside demo.db."""

import sqlite3
import subprocess
import unittest

import numpy
import sqlite_recsys
from gensim.models import KeyedVectors


class Wheel(unittest.TestCase):
    def test_loading_is_left_as_it_was(self):
        db = sqlite3.connect(":memory:")
        db.enable_load_extension(False)  # Some builds, such as Debian's, start with it on.
        sqlite_recsys.load(db)
        self.assertEqual(db.execute("SELECT recsys_version()").fetchone(), (sqlite_recsys.__version__,))
        with self.assertRaisesRegex(sqlite3.OperationalError, "not authorized"):
            db.load_extension(sqlite_recsys.loadable_path())

        db.enable_load_extension(True)
        sqlite_recsys.load(db)
        db.load_extension(sqlite_recsys.loadable_path())

    def test_a_connection_that_cannot_load_is_explained(self):
        with self.assertRaisesRegex(RuntimeError, "pip install apsw"):
            sqlite_recsys.load(object())


class Gensim(unittest.TestCase):
    def compare(self, what, stored_sql, nearest_sql):
        db = sqlite3.connect("demo.db")
        sqlite_recsys.load(db)
        stored = dict(db.execute(stored_sql))
        self.assertGreaterEqual(len(stored), 80)
        for flags in ([], ["--binary"]):
            subprocess.run(["recsys", "export", "demo.db", what, "-o", "vectors", *flags], check=True)
            loaded = KeyedVectors.load_word2vec_format("vectors", binary=bool(flags))
            self.assertEqual(set(loaded.index_to_key), set(stored))
            for key, vector in stored.items():
                self.assertEqual(loaded[key].tobytes(), vector)
                ours = db.execute(nearest_sql, {"key": key, "vector": vector}).fetchall()
                theirs = [cosine for _, cosine in loaded.most_similar(key, topn=5)]
                # Through their cosines, since rounding may swap two neighbours that all but tie.
                numpy.testing.assert_allclose([loaded.similarity(key, near) for (near,) in ours], theirs, atol=1e-5)

    def test_words(self):
        self.compare(
            "words",
            "SELECT word, vector FROM recsys_word_vectors WHERE model = 'default'",
            "SELECT word FROM recsys_related_words(:key, 5)",
        )

    def test_items(self):
        self.compare(
            "items",
            "SELECT item, vector FROM recsys_item_vectors WHERE model = 'default'",
            "SELECT item FROM recsys_search(:vector) WHERE item <> :key ORDER BY rank LIMIT 5",
        )


if __name__ == "__main__":
    unittest.main()
