import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Real windows share one screen and its focus, so their tests run in one worker."""
    for item in items:
        if {"widgets", "layers"} & set(item.path.parts[-3:]):
            item.add_marker(pytest.mark.xdist_group("windows"))
