import threading
import time

import pytest

from chordae.core.threads import map_in_threads, map_in_threads_once_slow


def slowly(item):
    time.sleep(0.003)
    return item, threading.current_thread() is threading.main_thread()


@pytest.mark.parametrize(("items", "most", "here"), [(5, 2, False), (5, 1, True), (1, 2, True), (0, 2, True)])
def test_threads_start_only_where_several_would_work(items, most, here):
    assert list(map_in_threads(slowly, range(items), most)) == [(item, here) for item in range(items)]


def test_slow_work_moves_to_threads_and_keeps_its_order():
    assert list(map_in_threads_once_slow(slowly, range(6))) == [(item, item < 2) for item in range(6)]
