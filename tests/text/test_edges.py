import pytest

from hf_mrc.text.edges import tidy


@pytest.mark.parametrize(
    ("marked", "tidied"),
    [
        ("fifty percent ({50%)} or more", "50%"),
        ("{fifty percent (50%}) or more", "fifty percent (50%)"),
        ("see {<https://example.com/}>", "https://example.com/"),
        ("to {<ada@example.com>}.", "ada@example.com"),
        ("use {<stdio.h>} for", "<stdio.h>"),
        ("at {https://example.com/2.0/.} Then", "https://example.com/2.0/"),
        ("by {Ada,} who", "Ada"),
        ("by {Example, Inc.} in", "Example, Inc."),
        ("costs £{1,200} or", "£1,200"),
        ("income was ({1,200}) in", "(1,200)"),
        ("in Smith ({2019}) and", "2019"),
        ("by {12.5}% or", "12.5%"),
        ("set to ‘{022’}) before", "022"),
        ('named "{read only"} in', "read only"),
        ("in the {tenants'} name", "tenants'"),
        ("in {<5 minutes}", "<5 minutes"),
        ("under {point a)} of", "point a)"),
    ],
)
def test_the_edges_of_an_answer_are_tidied(marked, tidied):
    text = marked.replace("{", "").replace("}", "")
    assert text[slice(*tidy(text, marked.index("{"), marked.index("}") - 1))] == tidied
