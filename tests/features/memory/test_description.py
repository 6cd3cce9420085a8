"""A note's description after an edit of its body."""

import pytest

from nanoclaw.features.memory.description import following_edit
from nanoclaw.support.frontmatter import Document


@pytest.mark.parametrize(
    ("description", "before", "after", "expected"),
    [
        ("Lives in Cluj", "Her flat is in Cluj.", "Her flat is in Sibiu.", "Lives in Sibiu"),
        ("Lives in Cluj", "Born in Cluj. Lives in Cluj.", "Born in Cluj. Lives in Sibiu.", "Lives in Sibiu"),
        ("Wakes at 7", "The alarm is at 7", "The alarm is at 8", "Wakes at 8"),
        ("住在北京", "她的家在北京。", "她的家在上海。", "住在上海"),
        ("Lives in Cluj", "Her flat is in Cluj.", "Her flat is in Cluj. It has a balcony.", "Lives in Cluj"),
        ("Where she lives", "Her flat is in Cluj.", "Her flat is in Sibiu.", "Where she lives"),
        ("Lives in Cluj", "Her flat is in Cluj.", "Her flat is in Baia Mare.", ""),
        ("Likes tea", "Likes tea.", "Has given up hot drinks.", ""),
    ],
)
def test_a_description_never_keeps_what_the_body_has_lost(description, before, after, expected):
    fields = {"description": f" {description}"}
    document, changed = following_edit(Document(fields, before), Document(fields, after))
    assert (changed or document.text("description")) == expected
