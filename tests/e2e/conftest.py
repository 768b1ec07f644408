from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import browser, release
from harness.team import Team


@pytest.fixture(scope="session", autouse=True)
def trusted_gateway():
    release.await_serving()
    release.trust()


@pytest.fixture
def new_team():
    teams = []
    yield lambda *arguments: teams.append(Team(*arguments)) or teams[-1]
    for team in teams:
        team.close()


@pytest.fixture
def team(new_team):
    return new_team()


@pytest.fixture
def background():
    """Runs a function in a thread, and gives its future."""
    pool = ThreadPoolExecutor(64)
    yield pool.submit
    pool.shutdown(wait=False)


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as launched:
        yield launched
