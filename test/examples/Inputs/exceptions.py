"""Each public function takes a number from 0 to 11, and some let an exception out."""

from support import locked, noinline


class Refused(Exception):
    code: int

    def __init__(self, code: int) -> None:
        super().__init__()
        self.code = code

    def weight(self) -> int:
        return self.code


class Banned(Refused):
    def weight(self) -> int:
        return 1000 + self.code


class Account:
    balance: int

    def withdraw(self, amount: int) -> int:
        self.balance -= amount
        return self.balance


class Strict(Account):
    def withdraw(self, amount: int) -> int:
        with locked(self):
            self.balance -= 1
            if amount > 5:
                raise Refused(amount)
        return super().withdraw(amount)


def _vet(n: int) -> int:
    if n % 4 == 1:
        raise Refused(n)
    if n % 4 == 2:
        raise Banned(n)
    if n == 7:
        raise KeyError("seven")
    return n


@noinline
def _descend(n: int, depth: int) -> int:
    return _vet(n) if depth == 0 else 1 + _descend(n, depth - 1)


def by_class(n: int) -> int:
    try:
        return _descend(n, 3)
    except Banned as banned:
        return -banned.code
    except (Refused, ValueError):
        return -100


def through_a_method_of_the_exception(n: int) -> int:
    try:
        n = _vet(n)
    except Refused as error:
        return error.weight()
    else:
        n = _vet(n + 1)
    return n


def built_in_errors(n: int) -> int:
    items, account = [1, 2, 3], Account() if n != 4 else None
    try:
        assert n != 1
        account.balance = 6 // (n - 2) + items[n - 5] + (1 << (9 - n))
    except ArithmeticError:
        return -1
    except LookupError:
        return -2
    except AttributeError:
        return -3
    return account.balance


def variables_keep_their_values(n: int) -> int:
    step = 0
    try:
        step = 1
        _vet(n)
        step = 2
        _vet(n + 1)
        step = 3
    except:  # noqa: E722
        step *= 10
    return step


def every_way_through_finally(n: int) -> int:
    log = 0
    for i in range(n, n + 4):
        try:
            try:
                if i == 3:
                    continue
                if i == 8:
                    break
                if i == 11:
                    return log
                _vet(i)
            finally:
                log = log * 10 + 1
        except Refused:
            log = log * 10 + 2
        finally:
            log = log * 10 + 3
    return -log


def finally_has_the_last_word(n: int) -> int:
    try:
        return _vet(n)
    finally:
        if n > 8:
            return 99  # noqa: B012
        if n == 5:
            raise RuntimeError


def raised_again(n: int) -> int:
    try:
        try:
            return _descend(n, 2)
        except Refused as error:
            error.code += 50
            if n > 4:
                raise
            raise Banned(error.code * 2)  # noqa: B904
    except Banned as error:
        return error.code


def locks_are_released(n: int) -> int:
    account = Strict() if n % 2 else Account()
    account.balance = 100
    for amount in range(n):
        try:
            with locked(account):
                account.withdraw(amount)
        except Refused as error:
            account.balance += 1000 * error.code
    return account.balance


def ends_a_loop(n: int) -> int:
    count = 0
    try:
        while True:
            count += 1
            if count > n:
                raise StopIteration
    except StopIteration:
        pass
    return count
