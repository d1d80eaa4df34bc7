"""The shop's pages. The session holds the basket and the products that this visit has opened."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from .models import Category, Order, OrderLine, Product
from .recommender import products

REMEMBERED_VIEWS = 10


def personal(request: HttpRequest, k: int, **options: object) -> list[Product]:
    """A customer's picks go by their orders, and a guest's by this visit. With neither, they are what is selling."""
    if request.user.pk is not None:
        return products("recommend", request.user.pk, k, **options)
    return products("next", request.session.get("viewed", []), k, **options)


def page(request: HttpRequest, template: str, **context: object) -> HttpResponse:
    return render(request, f"shop/{template}.html", {"categories": Category.objects.order_by("name"), **context})


def home(request: HttpRequest) -> HttpResponse:
    return page(request, "home", picks=personal(request, 8, most_per={"shop_category.name": 3}))


def category(request: HttpRequest, pk: int) -> HttpResponse:
    chosen = get_object_or_404(Category, pk=pk)
    on_sale = Product.objects.filter(category=chosen, is_active=True)
    pinned = list(on_sale.filter(is_pinned=True))
    others = list(on_sale.filter(is_pinned=False).values_list("pk", flat=True))
    picks = personal(request, 12, among=others, repeats=True, most_per={"brand": 3}, diversity=0.3)
    return page(request, "category", category=chosen, picks=pinned + picks)


def product(request: HttpRequest, pk: int) -> HttpResponse:
    chosen = get_object_or_404(Product, pk=pk, is_active=True)
    request.session["viewed"] = [*request.session.get("viewed", []), pk][-REMEMBERED_VIEWS:]
    similar, together = products("similar", pk, 4), products("together", pk, 4)
    return page(request, "product", product=chosen, similar=similar, together=together)


def basket(request: HttpRequest) -> HttpResponse:
    held = request.session.get("basket", [])
    extras = products("together", held, 4, user=request.user.pk)
    return page(request, "basket", basket=Product.objects.filter(pk__in=held), extras=extras)


def search(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "")
    return page(request, "search", query=query, hits=products("search", query, 24, user=request.user.pk))


@require_POST
def add(request: HttpRequest, pk: int) -> HttpResponse:
    chosen = get_object_or_404(Product, pk=pk, is_active=True)
    request.session["basket"] = sorted({*request.session.get("basket", []), chosen.pk})
    return redirect("basket")


@require_POST
@transaction.atomic
def checkout(request: HttpRequest) -> HttpResponse:
    """The next page already knows of this order, with no update of the model."""
    if held := request.session.pop("basket", []):
        order = Order.objects.create(customer_id=request.user.pk)
        OrderLine.objects.bulk_create(OrderLine(order=order, product_id=pk) for pk in held)
    return redirect("home")
