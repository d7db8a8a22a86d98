from decimal import Decimal

from shop.refunds import refund


def test_an_even_share():
    assert refund(Decimal("9.00"), 3) == Decimal("3.00")


def test_a_share_is_rounded_to_the_cent():
    assert refund(Decimal("10.00"), 3) == Decimal("3.33")


def test_half_a_cent_goes_to_the_customer():
    assert refund(Decimal("0.25"), 2) == Decimal("0.13")
