import numpy as np

from eigenlens.core.memo import remembered, remembering


def test_a_result_is_shared_for_equal_inputs_and_only_within_the_block():
    rows, calls = np.arange(6.0).reshape(2, 3), []

    def total(values):
        return remembered("total", lambda: calls.append(1) or values.sum(axis=0).tolist(), values)

    with remembering():
        assert total(rows) == total(np.asfortranarray(rows)) == [3, 5, 7]
        assert len(calls) == 1
        assert total(rows.reshape(3, 2)) == [6, 9]
        assert total(rows + 1) == [5, 7, 9]
    total(rows)
    assert len(calls) == 4
