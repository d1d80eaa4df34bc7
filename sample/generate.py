"""Generates ratings.csv and sessions.csv from planted tastes. The seed makes every run alike."""

import csv
import random
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

HERE = Path(__file__).parent
READERS = 96
THEME_SIZE = 5  # documents.csv holds runs of five articles on a theme, and two themes to a topic
START = datetime(2024, 1, 1)
Row = Sequence[object]


def taste(reader: int, themes: int, rng: random.Random) -> list[float]:
    """A liking for each theme: most for one topic, some for a second, and a dislike of a third."""
    topics = themes // 2
    first = reader % topics
    second, disliked = rng.sample([topic for topic in range(topics) if topic != first], 2)
    liking = [0.0] * themes
    for topic, strength in ((first, 2.0), (second, 1.3), (disliked, -1.2)):
        favourite = rng.randrange(2)
        liking[2 * topic + favourite] = strength
        liking[2 * topic + 1 - favourite] = 0.7 * strength
    return liking


def visit(appeal: list[float], rng: random.Random) -> list[int]:
    """Starts at an appealing article, then tends to stay on its theme and to read on in order."""
    articles = range(len(appeal))
    path = rng.choices(articles, appeal)
    for _ in range(rng.randint(1, 4)):
        last = path[-1]
        weights = [0.0 if article in path else appeal[article] for article in articles]
        for article in articles:
            if article // THEME_SIZE == last // THEME_SIZE:
                weights[article] *= 40 if article == last + 1 else 12
        path += rng.choices(articles, weights)
    return path


def write(name: str, header: Row, rows: Sequence[Row]) -> None:
    with (HERE / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    rng = random.Random(1)
    with (HERE / "documents.csv").open(encoding="utf-8") as file:
        ids = [row["id"] for row in csv.DictReader(file)]
    quality = [rng.gauss(0, 0.25) for _ in ids]
    ratings: list[Row] = []
    clicks: list[Row] = []
    visits = 0
    for reader in range(READERS):
        user = f"reader-{reader + 1:02}"
        liking = taste(reader, len(ids) // THEME_SIZE, rng)
        worth = [liking[article // THEME_SIZE] + quality[article] for article in range(len(ids))]
        appeal = [3.5**value for value in worth]
        generosity = rng.gauss(2.8, 0.25)
        now = START + timedelta(minutes=rng.randrange(60 * 24 * 30))
        opened: list[int] = []
        for _ in range(rng.randint(3, 5)):
            visits += 1
            now += timedelta(minutes=rng.randrange(60 * 24, 60 * 24 * 20))
            for article in visit(appeal, rng):
                now += timedelta(seconds=rng.randrange(40, 400))
                clicks.append((f"visit-{visits:03}", ids[article], now.isoformat(), user))
                opened.append(article)
        # People also rate a few things that they only stumbled on.
        for article in dict.fromkeys(opened + rng.sample(range(len(ids)), 8)):
            now += timedelta(minutes=rng.randrange(5, 60 * 24))
            stars = round(generosity + worth[article] + rng.gauss(0, 0.35))
            ratings.append((user, ids[article], min(5, max(1, stars)), now.isoformat()))
    write("ratings.csv", ("user", "item", "rating", "at"), ratings)
    write("sessions.csv", ("session", "item", "at", "user"), clicks)


if __name__ == "__main__":
    main()
