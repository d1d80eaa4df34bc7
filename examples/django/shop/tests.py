"""Requests the shop's pages, after a training and a later migration."""

from collections import Counter
from io import StringIO

from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import TestCase

from . import recommender
from .models import Order, Product


def named(name: str) -> Product:
    return Product.objects.get(name=name)


class Pages(TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        call_command("generate", stdout=StringIO())
        assert recommender.train(threads=1, dimensions=16)["warnings"] == []
        # The second migration makes the products' table anew, as most do in SQLite.
        for target in ("0001", "0002"):
            call_command("migrate", "shop", target, verbosity=0)
        super().setUpClass()

    def listed(self, address: str, box: str) -> list[Product]:
        response = self.client.get(address)
        shown = list(response.context[box])
        for product in shown:
            self.assertContains(response, product.name)
        return shown

    def log_in(self) -> None:
        """This customer was generated to favour the kitchen."""
        self.client.force_login(User.objects.get(username="customer-1"))

    def test_home_follows_a_guests_visit(self) -> None:
        self.assertEqual(len(self.listed("/", "picks")), 8)
        self.client.get(f"/product/{named('Red plain trowel').pk}/")
        self.assertEqual(self.listed("/", "picks")[0].category.name, "Garden")

    def test_home_is_personal_and_varied(self) -> None:
        self.log_in()
        categories = [product.category.name for product in self.listed("/", "picks")]
        self.assertEqual((len(categories), categories[0], max(Counter(categories).values())), (8, "Kitchen", 3))

    def test_an_order_counts_at_once_and_so_does_its_cancelling(self) -> None:
        self.log_in()
        best = self.listed("/", "picks")[0]
        self.client.post(f"/product/{best.pk}/add/")
        self.client.post("/checkout/")
        self.assertNotIn(best, self.listed("/", "picks"))
        Order.objects.filter(pk=Order.objects.latest("pk").pk).update(status=Order.Status.CANCELLED)
        self.assertIn(best, self.listed("/", "picks"))

    def test_a_category_starts_with_its_pinned_product_and_mixes_brands(self) -> None:
        pinned = named("Green floral soap")
        Product.objects.filter(pk=pinned.pk).update(is_pinned=True)
        first, *others = self.listed(f"/category/{pinned.category.pk}/", "picks")
        self.assertEqual((first, {product.category for product in others}), (pinned, {pinned.category}))
        self.assertNotIn(pinned, others)
        self.assertEqual(list(Counter(product.brand for product in others).values()), [3, 3, 3, 3])

    def test_a_product_shows_its_companion_unless_that_is_withdrawn(self) -> None:
        address, mug = f"/product/{named('Blue striped teapot').pk}/", named("Blue striped mug")
        self.assertEqual({product.category for product in self.listed(address, "similar")}, {mug.category})
        self.assertEqual(self.listed(address, "together")[0], mug)
        Product.objects.filter(pk=mug.pk).update(is_active=False)
        self.assertNotIn(mug, self.listed(address, "together"))

    def test_the_basket_offers_what_completes_it(self) -> None:
        self.assertEqual(len(self.listed("/basket/", "extras")), 4)
        self.client.post(f"/product/{named('Red dotted notebook').pk}/add/")
        self.assertEqual(self.listed("/basket/", "extras")[0], named("Red dotted pencil"))

    def test_search_forgives_a_typo(self) -> None:
        self.assertEqual(self.listed("/search/?q=green+plain+tepot", "hits")[0], named("Green plain teapot"))
        self.assertEqual(self.listed("/search/", "hits"), [])
