from bill import split


def test_fewer_cents_than_people():
    assert split(2, 3) == [1, 1, 0]
