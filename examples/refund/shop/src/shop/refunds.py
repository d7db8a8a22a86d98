from decimal import Decimal


def refund(paid: Decimal, items: int) -> Decimal:
    """What goes back for one of `items` that cost `paid` together."""
    return paid / items
