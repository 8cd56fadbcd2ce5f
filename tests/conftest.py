import pytest
from hypothesis import settings

# Seeded, and with no deadline: a first call may compile the kernel.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_downloads(request, monkeypatch):
    """Only the tests of downloading fetch anything, and they from a server of their own."""

    def refuse(*arguments, **options):
        raise FileNotFoundError("Tests download nothing.")

    if request.path.name != "test_download.py":
        monkeypatch.setattr("swarmfs.datasets.catalogue.fetch", refuse)
