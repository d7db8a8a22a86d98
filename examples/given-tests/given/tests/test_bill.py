from bill import split


def test_three_people():
    assert split(900, 3) == [300, 300, 300]


def test_two_people():
    assert split(500, 2) == [250, 250]


def test_no_cent_is_lost():
    assert split(100, 3) == [34, 33, 33]
