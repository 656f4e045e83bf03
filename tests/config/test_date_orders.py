"""A list of formats must not leave it to each value whether its day or its month comes first."""

import pytest

from freshgraph.errors import ConfigError


def with_formats(ws, formats):
    ws.mapping(predicate_mapping={"born": {"predicate_uri": "schema:born", "obj_datatype": "date", "format": formats}})
    return ws.project.config.mapping("crm")


@pytest.mark.parametrize(
    "formats", [["%d/%m/%Y", "%m/%d/%Y"], ["%-d/%-m/%y", "spreadsheet", "%y/%m/%d"], ["%Y-%m-%d", "%Y-%d-%m"]]
)
def test_both_orders_are_refused(ws, formats):
    with pytest.raises(ConfigError, match=r"crm.yaml:\d+: .* fit the same texts"):
        with_formats(ws, formats)


def test_in_the_formats_of_stamps_and_of_valid_times_too(ws):
    both = ["%d/%m/%Y", "%m/%d/%Y"]
    extract = {"mode": "watermark", "path": "a.csv", "modified_at": "at", "time_format": both}
    ws.mapping(extract=extract, valid_from="since", valid_format=both)
    assert ["fit the same texts" in each.cause for each in ws.project.config.problems] == [True, True]


def test_formats_that_no_text_fits_twice_go_together(ws):
    formats = ["%d/%m/%Y", "%-d/%-m/%Y", "%m-%d-%Y", "%d.%m.%y", "%Y/%m/%d", "%b %d, %Y"]
    assert with_formats(ws, formats).predicate_mapping["born"][0].format == tuple(formats)
