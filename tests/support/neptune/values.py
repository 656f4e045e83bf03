"""What Neptune makes of literals. Where that is not documented, the stand-in does the least convenient thing."""

import re
from datetime import UTC, datetime
from decimal import Decimal

XSD = "http://www.w3.org/2001/XMLSchema#"


class Refusal(Exception):
    def __init__(self, status, code, detail):
        super().__init__(detail)
        self.status, self.code, self.detail = status, code, detail


def as_stored(text):
    """N-Quads or an update, with its times cut to milliseconds."""
    for number in re.findall(rf'"([+-]?[\d.]+)"\^\^<{XSD}(?:integer|decimal)>', text):
        if not -(2**63) <= int(number.replace(".", "")) < 2**63:
            raise Refusal(400, "InvalidNumericDataException", f"Invalid numeric data: {number}")
    if "\0" in text:
        raise Refusal(400, "BadRequestException", "The null character is not supported")
    return re.sub(rf'(\.\d{{3}})\d+(Z"\^\^<{XSD}dateTime>)', r"\1\2", text)


def respelled(datatype, text):
    match datatype.removeprefix(XSD):
        case "decimal":
            return f"{text}0" if "." in text else f"{text}.0"
        case "double" | "float" if text[-1].isdigit():
            return f"{Decimal(text).normalize() + 0:E}"
        case "dateTime":
            return datetime.fromisoformat(text).astimezone(UTC).isoformat(timespec="milliseconds")
        case "date":
            return text.removesuffix("Z") + "Z"
    return text
