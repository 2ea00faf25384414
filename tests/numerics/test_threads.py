from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from betahat.numerics import threads


@pytest.mark.parametrize("count", [1, 2, 5])
def test_results_come_in_order(count):
    assert threads.each(range(11), lambda i: i * i, count) == [i * i for i in range(11)]


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_is_restored_after_a_failure():
    with threads.single_threaded_blas():
        assert blas_threads() == {1}
    with threadpool_limits(3, "blas"):
        with pytest.raises(ZeroDivisionError):
            threads.each([1, 0], lambda i: 1 / i, 2)
        assert blas_threads() == {3}


def test_blas_is_restored_when_the_first_of_two_threads_ends_first():
    before, first, second = blas_threads(), threads.single_threaded_blas(), threads.single_threaded_blas()
    with ThreadPoolExecutor(1) as other:
        with first:
            other.submit(second.__enter__).result()
        other.submit(second.__exit__, None, None, None).result()
        assert blas_threads() == before

        def limited():
            with threadpool_limits(3, "blas"):
                return blas_threads()

        assert other.submit(limited).result() == {3}


def test_the_holder_alone_can_lend_blas_its_threads(monkeypatch):
    def lent():
        with threads.blas_on_every_core(True):
            return blas_threads()

    monkeypatch.setenv("BETAHAT_THREADS", "3")
    before = blas_threads()
    with threads.single_threaded_blas(), ThreadPoolExecutor(1) as other:
        assert (lent(), other.submit(lent).result(), blas_threads()) == ({3}, {1}, {1})
    assert blas_threads() == before


def test_folds_within_folds_do_not_wait_for_a_free_thread():
    def inner(i):
        return sum(threads.each(range(40), lambda j: i * j, 40))

    assert threads.each(range(40), inner, 40) == [780 * i for i in range(40)]
