"""A loop that raises and catches on about a third of its trips, and allocates nothing."""


class BadDigit(ValueError):
    digit: int

    def __init__(self, digit: int) -> None:
        self.digit = digit


def octal(digit: int) -> int:
    if digit > 7:
        raise BadDigit(digit)
    return digit


def run(n: int) -> int:
    total = tried = 0
    for i in range(n):
        try:
            total += octal(i % 10) * 100 // (i % 7)
        except BadDigit as error:
            total -= error.digit
        except ZeroDivisionError:
            total += 1
        finally:
            tried += 1
    return total + tried
