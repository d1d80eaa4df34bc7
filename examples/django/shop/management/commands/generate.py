import random
from datetime import timedelta
from itertools import product
from typing import Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.management.base import BaseCommand
from django.db import transaction
from django.utils import timezone

from ...models import Category, Order, OrderLine, Product

# Each category's two things tend to be ordered together.
THINGS = {
    "Kitchen": ("teapot", "mug"),
    "Garden": ("trowel", "twine"),
    "Bath": ("towel", "soap"),
    "Desk": ("notebook", "pencil"),
}
BRANDS = {"striped": "Alder", "dotted": "Birch", "plain": "Cedar", "floral": "Damson"}
COLOURS = ("Blue", "Red", "Green")
CUSTOMERS, ORDERS = 120, 600


class Command(BaseCommand):
    help = "Fills an empty shop with generated products, customers and orders."

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> None:
        dice, catalogue = random.Random(1), {}
        for name, things in THINGS.items():
            category = Category.objects.create(name=name)
            for thing, style, colour in product(things, BRANDS, COLOURS):
                catalogue[thing, style, colour] = Product.objects.create(
                    category=category, name=f"{colour} {style} {thing}", brand=BRANDS[style], price=dice.randint(4, 30)
                )

        password = make_password("shop")
        customers = [User.objects.create(username=f"customer-{n}", password=password) for n in range(CUSTOMERS)]
        tastes = list(product(THINGS.values(), BRANDS))
        for hours_ago in range(ORDERS, 0, -1):
            buyer = dice.randrange(CUSTOMERS)
            order = Order.objects.create(
                customer=customers[buyer] if dice.random() < 0.9 else None,
                status=Order.Status.PAID if dice.random() < 0.95 else Order.Status.CANCELLED,
                created_at=timezone.now() - timedelta(hours=hours_ago),
            )
            # A customer mostly keeps to one category, and to one style.
            (things, style), (other_things, other_style) = tastes[buyer % len(tastes)], dice.choice(tastes)
            style, colour = style if dice.random() < 0.6 else other_style, dice.choice(COLOURS)
            for thing in things if dice.random() < 0.8 else other_things:
                OrderLine.objects.create(order=order, product=catalogue[thing, style, colour])
        self.stdout.write(f"Generated {len(catalogue)} products, {CUSTOMERS} customers and {ORDERS} orders.")
