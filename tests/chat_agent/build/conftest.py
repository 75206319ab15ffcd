import pytest

from tests.support.building import draft_of, workshop_on


@pytest.fixture
def draft(postgres):
    return draft_of(postgres)


@pytest.fixture
def workshop(postgres):
    return workshop_on(postgres)
