import pytest

from webmcp_surface.inputs import split_docstring

GOOGLE = """Find products.

    Ids come from
    here.

    Args:
        query (str): Words to
            look for: any.
        limit: How many.

    Returns:
        rows: The matches.

    Raises: Refusal
    """
SPHINX = """
    Find products. Ids come from here.

    :param str query: Words to
        look for: any.
    :type query: str
    :param limit: How many.
    :returns: The matches.
    :raises Refusal: Never.
    """
NUMPY = """Find products. Ids come from here.

    Parameters
    ----------
    query : str
        Words to
        look for: any.
    limit
        How many.

    Returns
    -------
    rows : list
        The matches.
    """


@pytest.mark.parametrize("doc", [GOOGLE, SPHINX, NUMPY])
def test_each_style_gives_the_same_descriptions(doc):
    assert split_docstring(doc) == (
        "Find products. Ids come from here.",
        {"query": "Words to look for: any.", "limit": "How many."},
    )


@pytest.mark.parametrize(
    ("doc", "expected"),
    [
        (None, ("", {})),
        ("Returns the cart.\n\nNote: prices vary.", ("Returns the cart. Note: prices vary.", {})),
        (
            "Add.\n\nArgs:\n  n: Count.\n\nSafe to repeat.",
            ("Add. Safe to repeat.", {"n": "Count."}),
        ),
        ("Args:\n    n: Count.", ("", {"n": "Count."})),
        ("Add.\n\nNotes\n-----\nSlow.", ("Add. Notes: Slow.", {})),
    ],
)
def test_prose_outside_the_sections_is_kept(doc, expected):
    assert split_docstring(doc) == expected
