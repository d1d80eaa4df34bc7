"""Measures the quality figures of docs/quality.md, which also describes the folders that this reads."""

import argparse
import csv
import gzip
import hashlib
import io
import json
import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import correlation, fmean
from typing import Any, TypeVar

Row = dict[str, str]
Tables = dict[str, list[Row]]
Figures = Iterator[tuple[str, float]]
Case = TypeVar("Case")

INPUTS = ["documents", "attributes", "user_attributes", "ratings", "sessions", "events"]
TOP = 10
LOWEST_LIKE = 4
MOST_CASES = 3000
LONGEST_HISTORY = 20
UPDATE_SECONDS, RETRAIN_SECONDS = 2 * 3600, 7 * 24 * 3600


@dataclass
class Run:
    """One data set, and the command's arguments."""

    folder: Path
    library: str
    options: str
    salt: str
    every: int

    def lines(self, name: str) -> Iterator[str]:
        """Those of a file, which may be gzipped or absent."""
        plain, zipped = self.folder / name, self.folder / f"{name}.gz"
        if plain.exists() or zipped.exists():
            with plain.open("rb") if plain.exists() else gzip.open(zipped) as file:
                yield from io.TextIOWrapper(file, encoding="utf-8-sig", newline="")

    def rows(self, name: str) -> list[Row]:
        return list(csv.DictReader(self.lines(f"{name}.csv")))

    def tables(self) -> Tables:
        return {name: self.rows(name) for name in INPUTS}

    def is_held_out(self, *key: str) -> bool:
        return stable_hash("|".join([self.salt, *key])) % 10 == 0

    def sample(self, cases: Sequence[Case]) -> list[Case]:
        places = sorted(range(len(cases)), key=lambda place: stable_hash(str(place)))
        return [cases[place] for place in places[: MOST_CASES : self.every]]


class Site:
    """A database in memory, with a model trained on `tables`."""

    def __init__(self, run: Run, tables: Tables) -> None:
        self.db = sqlite3.connect(":memory:", isolation_level=None)
        self.db.enable_load_extension(True)
        self.db.load_extension(run.library)
        self.one("SELECT recsys_init()")
        self.insert(tables)
        self.one("SELECT recsys_train(?)", run.options)

    def one(self, sql: str, *values: object) -> Any:
        return self.db.execute(sql, values).fetchone()[0]

    def insert(self, tables: Tables) -> None:
        for name, rows in tables.items():
            if rows:
                columns, marks = ", ".join(rows[0]), ", ".join("?" for _ in rows[0])
                values = (list(row.values()) for row in rows)
                self.db.executemany(f"INSERT INTO recsys_{name} ({columns}) VALUES ({marks})", values)

    def update(self, tables: Tables) -> None:
        self.insert(tables)
        self.one("SELECT recsys_update()")

    def top(self, function: str, subject: object, k: int = TOP, **options: object) -> list[str]:
        values = [json.dumps(subject) if isinstance(subject, list) else subject, k]
        values += [json.dumps(options)] if options else []
        found = self.db.execute(f"SELECT * FROM recsys_{function}({', '.join('?' for _ in values)})", values)
        return [str(row[1]) for row in found]


def stable_hash(text: str) -> int:
    return int(hashlib.blake2b(text.encode(), digest_size=8).hexdigest(), 16)


def grouped(rows: Iterable[Row], key: str, value: str = "item") -> dict[str, list[str]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row[value])
    return dict(groups)


def by_id(groups: dict[str, list[str]]) -> list[tuple[str, set[str]]]:
    """In order of key, which counts as a number if all keys are numbers."""
    keys = sorted(groups, key=int) if all(map(str.isdecimal, groups)) else sorted(groups)
    return [(key, set(groups[key])) for key in keys]


def mark(measure: str, listed: list[str], wanted: set[str], k: int = TOP) -> float:
    found = [place for place, item in enumerate(listed) if item in wanted]
    match measure:
        case "hit":
            return float(len(found) > 0)
        case "recall":
            return len(found) / len(wanted)
        case "mrr":
            return max((1 / (place + 1) for place in found), default=0)
        case "ndcg":
            gains = [1 / math.log2(place + 2) for place in range(k)]
            return sum(gains[place] for place in found) / sum(gains[: len(wanted)])
    raise SystemExit(f"{measure!r} is not a measure; choose from hit, recall, mrr and ndcg")


def mean_of(name: str, marks: Iterable[float]) -> Figures:
    """Nothing if there was no case."""
    if all_marks := list(marks):
        yield name, fmean(all_marks)


def fixed_split(run: Run) -> Figures:
    """Trains on all the files, and asks the queries that come with them."""
    site = Site(run, run.tables())
    for name, task in json.loads((run.folder / "tasks.json").read_text()).items():
        answered = [
            (site.top(task["ask"], subject, task["k"], **task.get("list", {})), {str(each) for each in wanted})
            for subject, wanted in map(json.loads, list(run.lines(f"{name}.jsonl"))[:: run.every])
        ]
        for measure in task["measures"]:
            yield from mean_of(f"{name}_{measure}", (mark(measure, *answer, task["k"]) for answer in answered))


def replay(run: Run) -> Figures:
    """Trains weekly and updates every two hours. Each time, it asks for the known readers who come before the next."""
    tables, period = run.tables(), json.loads((run.folder / "replay.json").read_text())
    published = {row["item"]: float(row["value"]) for row in tables["attributes"] if row["name"] == "published"}

    def during(start: float, end: float) -> Tables:
        def time(row: Row) -> float:
            return float(row["at"]) if "at" in row else published.get(row.get("id") or row["item"], math.inf)

        return {name: [row for row in rows if start <= time(row) < end] for name, rows in tables.items()}

    answered = []
    for now in range(period["start"], period["end"], UPDATE_SECONDS):
        past = during(-math.inf, now)
        if (now - period["start"]) % RETRAIN_SECONDS == 0:
            site = Site(run, past)
        else:
            site.update(during(now - UPDATE_SECONDS, now))
        has_read = grouped(past["events"], "user")
        for user, items in grouped(during(now, now + UPDATE_SECONDS)["events"], "user").items():
            wanted = {item for item in items if published.get(item, math.inf) < now} - set(has_read.get(user, items))
            if wanted:
                answered.append((site.top("recommend", user), wanted))
    for measure in ["ndcg", "hit"]:
        yield from mean_of(measure, (mark(measure, *answer) for answer in answered))


def parted(tables: Tables, is_held: Callable[[str, Row], bool]) -> tuple[Tables, Tables]:
    """The rows that are kept, and those that are held out. `is_held` also gets the table's name."""
    parts: tuple[Tables, Tables] = ({name: [] for name in tables}, {name: [] for name in tables})
    for name, rows in tables.items():
        for row in rows:
            parts[is_held(name, row)][name].append(row)
    return parts


def hold_out_events(run: Run, tables: Tables) -> tuple[Tables, Tables]:
    keys = {"ratings": ["user", "item"], "sessions": ["session"]}
    kept, held = parted(tables, lambda name, row: name in keys and run.is_held_out(*(row[key] for key in keys[name])))
    # A user's own click on the item would keep it out of their list.
    rated = {(row["user"], row["item"]) for row in held["ratings"]}
    kept["sessions"] = [row for row in kept["sessions"] if (row.get("user"), row["item"]) not in rated]
    return kept, held


def hold_out_documents(run: Run) -> tuple[Tables, Tables]:
    tables = run.tables()
    new = {row["id"] for row in tables["documents"] if run.is_held_out(row["id"])}
    return parted(tables, lambda _, row: (row.get("id") or row["item"]) in new)


def descriptions(tables: Tables) -> Tables:
    """What is known of items before they have any events."""
    return {name: tables[name] for name in ["documents", "attributes"]}


def rmse(name: str, site: Site, held: Tables) -> Figures:
    predict = "SELECT recsys_predict(?, ?)"
    misses = (site.one(predict, row["user"], row["item"]) - float(row["rating"]) for row in held["ratings"])
    return ((name, math.sqrt(mean)) for name, mean in mean_of(name, (miss * miss for miss in misses)))


def personal_lists(
    run: Run, site: Site, kept: Tables, held: Tables, **options: object
) -> list[tuple[list[str], set[str]]]:
    """For each known user with a held-out like: the top ten, and those likes."""
    known = {row["user"] for row in kept["ratings"]}
    likes = (row for row in held["ratings"] if float(row["rating"]) >= LOWEST_LIKE and row["user"] in known)
    cases = run.sample(by_id(grouped(likes, "user")))
    return [(site.top("recommend", user, TOP, **options), wanted) for user, wanted in cases]


def clicks(rows: list[Row]) -> list[tuple[list[str], str]]:
    """Each click but a visit's first, after the clicks that led to it."""
    visits = grouped(rows, "session").values()
    return [(visit[max(at - LONGEST_HISTORY, 0) : at], visit[at]) for visit in visits for at in range(1, len(visit))]


def known_items(run: Run) -> Figures:
    """Holds out a tenth of the ratings and of the sessions."""
    kept, held = hold_out_events(run, run.tables())
    site = Site(run, kept)
    yield from rmse("rmse", site, held)
    yield from mean_of("ndcg", (mark("ndcg", *answer) for answer in personal_lists(run, site, kept, held)))
    steps = run.sample(clicks(held["sessions"]))
    yield from mean_of("next_hit", (item in site.top("next", history) for history, item in steps))
    if labels := run.rows("labels"):
        yield from label_measures(run, site, labels)
    yield from word_measures(run, site)


def label_measures(run: Run, site: Site, rows: list[Row]) -> Figures:
    labels = dict(by_id(grouped(rows, "item", "label")))

    def overlap(item: str) -> float:
        others = [labels.get(other, set()) for other in site.top("similar", item)]
        return sum(len(other & labels[item]) / len(other | labels[item]) for other in others) / TOP

    def accuracy(answers: dict[str, str]) -> float:
        site.db.execute("DELETE FROM recsys_labels")
        site.insert({"labels": [{"item": item, "label": label} for item, label in answers.items()]})
        return float(json.loads(site.one("SELECT recsys_fit_labels()"))["accuracy"])

    yield from mean_of("similar", map(overlap, run.sample(list(labels))))
    tasks = [{item: min(own) for item, own in labels.items() if len(own) == 1}]
    if len(tasks[0]) <= 0.85 * len(labels):
        commonest = Counter(row["label"] for row in rows).most_common(8)
        tasks = [{item: str(label in own) for item, own in labels.items()} for label, _ in commonest]
    yield from mean_of("labels", map(accuracy, tasks))


def ranks(values: list[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    return [sum((other < value) + (other == value) / 2 for other in values) for value in values]


def word_measures(run: Run, site: Site) -> Figures:
    vectors = dict(site.db.execute("SELECT word, vector FROM recsys_word_vectors").fetchall())

    def is_solved(row: Row) -> bool:
        is_known = all(word in vectors for word in row.values())
        return is_known and site.top("related_words", "{b} - {a} + {c}".format_map(row), 1) == [row["d"]]

    if pairs := run.rows("word_pairs"):
        cosine = "SELECT coalesce(recsys_cosine(?, ?), 0)"
        cosines = [site.one(cosine, vectors.get(pair["a"]), vectors.get(pair["b"])) for pair in pairs]
        yield "wordsim", correlation(ranks(cosines), ranks([float(pair["similarity"]) for pair in pairs]))
    yield from mean_of("analogies", map(is_solved, run.rows("analogies")[:: run.every]))


def new_items(run: Run) -> Figures:
    """A tenth of the documents arrive after the training, and are ranked among themselves."""
    kept, held = hold_out_documents(run)
    if not held["ratings"] and not held["sessions"]:
        return
    site, new = Site(run, kept), {row["id"] for row in held["documents"]}
    site.update(descriptions(held))
    yield from rmse("new_rmse", site, held)
    answered = personal_lists(run, site, kept, held, among=list(new))
    yield from mean_of("new_ndcg", (mark("ndcg", *answer) for answer in answered))
    steps = [step for step in clicks(run.rows("sessions")) if step[1] in new and step[0][-1] not in new]
    known_steps = (([past for past in history if past not in new], item) for history, item in run.sample(steps))
    hits = (item in site.top("next", history, among=list(new)) for history, item in known_steps)
    yield from mean_of("new_next_hit", hits)


def new_among_old(run: Run) -> Figures:
    """What their arrival does to unfiltered lists."""
    old, new = hold_out_documents(run)
    kept, held = hold_out_events(run, old)
    if held["ratings"]:
        site, ids = Site(run, kept), {row["id"] for row in new["documents"]}
        before = personal_lists(run, site, kept, held)
        site.update(descriptions(new))
        after = personal_lists(run, site, kept, held)
        yield from mean_of("ndcg_before", (mark("ndcg", *answer) for answer in before))
        yield from mean_of("ndcg_after", (mark("ndcg", *answer) for answer in after))
        yield from mean_of("lists_with_new", (mark("hit", listed, ids) for listed, _ in after))


HASHED_SPLITS = {"known": known_items, "new": new_items, "mixed": new_among_old}


def figures(run: Run, parts: list[str]) -> Figures:
    if (run.folder / "tasks.json").exists():
        yield from fixed_split(run)
    elif (run.folder / "replay.json").exists():
        yield from replay(run)
    else:
        for part in parts:
            yield from HASHED_SPLITS[part](run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="one for each data set")
    parser.add_argument("--library", default="target/release/librecsys", help="the path of the built extension")
    parser.add_argument("--options", default="{}", help="the options of recsys_train, as JSON")
    parser.add_argument("--every", type=int, default=1, help="ask one case in this many, for a quick look")
    parser.add_argument("--salt", default="dev", help="for a hashed split: each word gives another one")
    parser.add_argument("--parts", nargs="+", choices=HASHED_SPLITS, help="for a hashed split: run only these")
    given = parser.parse_args()
    if not hasattr(sqlite3.Connection, "enable_load_extension"):
        parser.error("this Python was built without SQLite extensions; use another, such as Debian's or Homebrew's")
    if given.every < 1:
        parser.error("--every must be at least 1")
    for folder in given.folders:
        if not any(any(folder.glob(f"{name}.csv*")) for name in INPUTS):
            parser.error(f"{folder} holds no input file, such as ratings.csv or events.csv.gz")
    # An article can be longer than the module's own limit for a field.
    csv.field_size_limit(64 << 20)
    for folder in given.folders:
        run = Run(folder, given.library, given.options, given.salt, given.every)
        name = None
        try:
            for name, value in figures(run, given.parts or list(HASHED_SPLITS)):
                print(f"{folder.name:<14}{name:<16}{value:.4f}", flush=True)
        except sqlite3.Error as error:
            raise SystemExit(f"{folder}: {error}") from error
        if name is None:
            raise SystemExit(f"{folder} has nothing to measure; it needs ratings, sessions, labels or a split's files")


if __name__ == "__main__":
    main()
