"""The short form: every fault can still be planted."""

import plant


def test_each_fault_has_its_place_and_its_test():
    assert plant.main([]) == 0
