"""Functions whose integers outgrow 64 bits, at a place that depends on their argument."""

from __future__ import annotations

from support import locked, noinline


class Account:
    balance: int
    rate: float
    is_open: bool
    partner: Account | None

    def __init__(self, balance: int) -> None:
        self.balance = balance
        self.rate = 0.5
        self.is_open = True
        self.partner = None

    def grown(self) -> int:
        return self.balance + 1


class Savings(Account):
    def __init__(self, balance: int) -> None:
        super().__init__(balance * 2)

    def grown(self) -> int:
        return self.balance * 1000


class Link:
    rest: Link | None

    def __init__(self, rest: Link | None) -> None:
        self.rest = rest


def graph(seed: int) -> int:
    plain = Account(1)
    savings: Account = Savings(seed)
    plain.partner = savings
    savings.partner = plain
    both = [plain, savings, plain]
    for _ in range(4):
        with locked(plain):
            plain.balance += 1
            plain.partner.balance = savings.grown()
            both[2].balance = both[0].grown()
    return savings.balance + plain.balance


def nested(seed: int) -> int:
    low, high = seed, 1
    steps = [0] * 1
    for i in range(5):
        j = 0
        while j < 6 and low * 2 != 1:
            j += 1
            steps[0] += 1
            if j == 2:
                continue
            if (i + j) % 3 == 0:
                low, high = high + low, low * 3
            elif j == 5:
                high = high << 2
                break
            else:
                low = low * 5 - i
        high -= low
    return (low + high) * 1000 + steps[0]


@noinline
def factorial(n: int) -> int:
    return 1 if n < 2 else n * factorial(n - 1)


def recursive(n: int) -> int:
    return factorial(n) // factorial(n - 2) + factorial(n)


def long_list(seed: int) -> int:
    head: Link | None = None
    for _ in range(5000):
        head = Link(head)
    total = seed * seed
    while head is not None:
        total += 1
        head = head.rest
    return total


def fails_later(seed: int) -> int:
    square = seed * seed
    return square // (seed - seed)
