"""A last row of totals never becomes a record unless someone says that it is one."""

import pytest

ROWS = "id,name\n1,Acme\n2,Globex\nTotal,2\n"


@pytest.fixture
def refreshed(ws):
    def refreshed(**more):
        ws.mapping(extract={"path": "a.csv"}, predicate_mapping={"name": "schema:name"}, **more)
        ws.write("a.csv", ROWS)
        return ws.project.refresh().sources["crm"].changed

    return refreshed


def test_it_waits_for_review_and_can_be_approved(ws, refreshed):
    assert refreshed() == 2
    [review] = ws.project.reviews()
    assert review.key == "Total" and "totals" in review.cause
    ws.project.approve(review.id)
    assert [each.key for each in ws.project.search("total")] == ["Total"]
    assert refreshed() == 0 and ws.project.reviews() == []


@pytest.mark.parametrize(("condition", "reviews"), [("id <> 'Total'", 0), ("name <> 'Initech'", 1)])
def test_only_a_filter_that_leaves_it_out_spares_the_review(ws, refreshed, condition, reviews):
    assert refreshed(filter=condition) == 2
    assert len(ws.project.reviews()) == reviews
