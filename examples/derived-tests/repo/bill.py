def split(cents: int, people: int) -> list[int]:
    raise NotImplementedError
