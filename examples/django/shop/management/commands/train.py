from typing import Any

from django.core.management.base import BaseCommand

from ... import recommender


class Command(BaseCommand):
    help = "Trains the model from the shop's tables. Run it each night, and `recsys update shop.db` in between."

    def handle(self, *args: Any, **options: Any) -> None:
        summary = recommender.train()
        self.stdout.write(f"Learned of {summary['items']} products and {summary['users']} customers.")
        for warning in summary["warnings"]:
            self.stderr.write(warning)
