import numpy as np

from ennui.replica.traffic import Traffic


def test_traffic_drops_what_is_too_old_for_a_scale():
    traffic = Traffic()
    traffic.observe(np.array([3600.0, 3780.0]), np.array([True, True]), np.zeros(2))
    traffic.observe(np.array([3600.0]), np.array([False]), np.ones(1))
    series = traffic.series(3781)
    assert series["second"] == [(3780, 1, 0), (3781, 0, 0)]
    assert series["hour"] == [(3600, 2, 1)]
