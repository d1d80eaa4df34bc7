"""Loads the extension into each connection that Django opens."""

from typing import Any

import sqlite_recsys
from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


def load_recsys(connection: BaseDatabaseWrapper, **_: Any) -> None:
    sqlite_recsys.load(connection.connection)


class ShopConfig(AppConfig):
    name = "shop"

    def ready(self) -> None:
        connection_created.connect(load_recsys)
