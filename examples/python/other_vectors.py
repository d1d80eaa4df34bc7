"""Brings item vectors from another model: python other_vectors.py demo.db

The other model here is gensim's LSI. Any embedding will do, as little-endian float32 or a JSON array.
"""

import json
import sqlite3
import sys

import sqlite_recsys
from gensim.corpora import Dictionary
from gensim.matutils import sparse2full
from gensim.models import LsiModel, TfidfModel
from gensim.parsing import preprocess_string

DIMENSIONS = 24

db = sqlite3.connect(sys.argv[1])
sqlite_recsys.load(db)

documents = {item: preprocess_string(text) for item, text in db.execute("SELECT id, text FROM recsys_documents")}
words = Dictionary(documents.values())
weighted = TfidfModel(dictionary=words)[[words.doc2bow(tokens) for tokens in documents.values()]]
lsi = LsiModel(weighted, id2word=words, num_topics=DIMENSIONS, random_seed=1)
vectors = [sparse2full(topics, DIMENSIONS).astype("<f4").tobytes() for topics in lsi[weighted]]

with db:
    db.execute("CREATE TABLE IF NOT EXISTS embeddings (item TEXT PRIMARY KEY, vector BLOB)")
    db.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?)", zip(documents, vectors, strict=True))

# The item vectors are taken as they are; user weights and the other signals are learned on top.
options = {"algorithm": "imported", "vectors": "embeddings"}
db.execute("SELECT recsys_train('lsi', ?)", [json.dumps(options)]).fetchone()

related = db.execute("SELECT item FROM recsys_similar('first-sourdough-loaf', 3, 'lsi')")
print("Related:", *(item for (item,) in related))
