"""All that the shop says to sqlite-recsys: which tables to learn from, and how to ask for a list."""

import json
from typing import Any, Literal

from django.db import connection

from .models import Order, Product

INPUTS = {
    "documents": {
        "table": "shop_product",
        "join": {"category_id": "shop_category.id"},
        "where": {"is_active": [True]},
        "title": "name",
        "text": None,
        "attributes": ["brand", "price", "shop_category.name"],
    },
    "events": {
        "table": "shop_orderline",
        "join": {"order_id": "shop_order.id"},
        "where": {"shop_order.status": [Order.Status.PAID]},
        "user": "shop_order.customer_id",
        "item": "product_id",
        "amount": "quantity",
        "at": "shop_order.created_at",
        "session": "order_id",
        "fixed_kind": "purchase",
    },
}


def train(**options: object) -> dict[str, Any]:
    """Learns from the tables as they are, and gives the summary."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT recsys_train(%s)", [json.dumps(INPUTS | options)])
        summary: dict[str, Any] = json.loads(cursor.fetchone()[0])
    return summary


def products(
    function: Literal["recommend", "next", "similar", "together", "search"],
    subject: int | str | list[int],
    k: int,
    **options: object,
) -> list[Product]:
    """The products of one list, best first. `options` are list options, and None leaves one out."""
    query = f"SELECT p.* FROM recsys_{function}(%s, %s, %s) JOIN shop_product p ON p.id = item ORDER BY rank"
    given = {name: value for name, value in options.items() if value is not None}
    about = json.dumps(subject) if isinstance(subject, list) else subject
    return list(Product.objects.raw(query, [about, k, json.dumps(given)]))
