import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from betahat.numerics import threads


@pytest.mark.parametrize("count", [1, 2, 5])
def test_results_come_in_order(count):
    assert threads.each(range(11), lambda i: i * i, count) == [i * i for i in range(11)]


def test_blas_is_restored_after_overlap_and_failure():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threads.single_threaded_blas():
        pass
    with threadpool_limits(3, "blas"):
        first, second = threads.single_threaded_blas(), threads.single_threaded_blas()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        with pytest.raises(ZeroDivisionError):
            threads.each([1, 0], lambda i: 1 / i, 2)
        assert counts() == {3}
