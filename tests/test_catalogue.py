"""The cases earn their place: each catalogued mistake fails one."""

import pytest

from docs import gallery
from grader.catalogue import Course
from grader.release.coverage import uncaught
from tests.drawings import CONVENTIONS, bundled_exam


def test_the_catalogue_covers_every_stage():
    mistakes = Course().mistakes.values()
    assert len(mistakes) >= 70
    assert len({mistake.stage for mistake in mistakes}) == 9
    assert len({mistake.title for mistake in mistakes}) == len(mistakes)
    assert all(mistake.cost > 0 or mistake.forfeits for mistake in mistakes)


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_every_form_of_every_mistake_fails_a_public_case(convention):
    assert uncaught(bundled_exam(), CONVENTIONS[convention]) == []


def test_the_gallery_is_current():
    assert (gallery.DOCS / "mistakes.md").read_text() == gallery.page(), "run python -m docs.gallery"
    assert {path.stem for path in (gallery.DOCS / "images/mistakes").iterdir()} == set(Course().mistakes)
