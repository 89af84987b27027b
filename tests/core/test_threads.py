from ravine.core.threads import single_threaded_blas


def test_libraries_that_share_one_thread_setting_get_it_back(monkeypatch):
    class Shared:
        count = 4

        def get_num_threads(self):
            return Shared.count

        def set_num_threads(self, count):
            Shared.count = count

    monkeypatch.setattr("ravine.core.threads._blas_pools", lambda: [Shared(), Shared()])
    with single_threaded_blas():
        assert Shared.count == 1
    assert Shared.count == 4
