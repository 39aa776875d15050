"""Synthetic deliveries, shipments, complaints, tickets and page views."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from random import Random
from typing import Any

from sandbox.xtract import Extraction

# Each GBU's plants, and its share of the complaints.
_GBUS = {
    "Soda Ash": (("FR10", "DE20", "ES30"), 2),
    "Silica": (("FR11", "IT40"), 3),
    "Peroxides": (("BE50", "DE21"), 1),
    "Polymers": (("IT41", "FR12"), 5),
}
_PLANTS = [(gbu, plant) for gbu, (plants, _) in _GBUS.items() for plant in plants]
_WEIGHTED_GBUS = [gbu for gbu, (_, share) in _GBUS.items() for _ in range(share)]
_COMPLAINTS = [
    ("Logistics", "Late delivery", "Truck arrived after the unloading slot"),
    ("Logistics", "Damaged packaging", 'Two big bags torn.\r\nDriver noted "wet floor"'),
    ("Quality", "Out of specification", "Moisture above 0,5 %"),
    ("Documents", "Missing certificate", "No certificate of analysis with the load"),
]
_CITIES = ("Dombasle", "Rheinberg", "Torrelavega", "Livorno", "Anvers", "Gdańsk", "Göteborg")
_CARRIERS = [("Nord Fret", "Road", 0.11), ("Alpen Cargo", "Rail", 0.05), ("Baltic Line", "Sea", 0.02)]
_SUMMARIES = (
    "VPN drops every hour",
    "New laptop, with dock",
    "Access to SAP",
    "Printer on floor 2 is jammed",
)
_STATUSES = ("New", "Assigned", "In Progress", "Resolved", "Closed", "Closed")
_PRIORITIES = ("Low", "Low", "Medium", "Medium", "High", "Critical", None)
_GROUPS = ("Service Desk", "Network", "Workplace", "SAP Support", "People Services")

DELIVERY_HEADER = ("0CALMONTH", "Delivery", "Delivery Item", "GBU", "Plant", "Ship-to", "Quantity", "Unit")
SHIPMENT_HEADER = (
    *("0CALMONTH", "Shipment", "Shipment Item", "Carrier", "Transport Mode", "Origin", "Destination"),
    *("Gross Weight (kg)", "Distance (km)", "Cost", "Currency"),
)


def generate_extractions(
    label: str, deliveries_per_month: int, shipments_per_month: int
) -> dict[str, Extraction]:
    return {
        f"TALEND_{label}_QVBW_QRY_MVSDSO57_0002": Extraction(
            DELIVERY_HEADER, partial(generate_deliveries, deliveries_per_month)
        ),
        f"TALEND_{label}_DI_BW_QRY_MVSDTR01_0010": Extraction(
            SHIPMENT_HEADER, partial(generate_shipments, shipments_per_month)
        ),
    }


def generate_deliveries(count: int, month: str) -> Iterator[Sequence[str]]:
    random, month_text = Random(month).random, f"{month[4:]}.{month[:4]}"
    for number in range(count):
        if number % 3 == 0:
            gbu, plant = _PLANTS[int(random() * len(_PLANTS))]
            customer = f"{int(random() * 900):010}" if random() > 0.01 else "#"
        quantity = f"{random() * 24_000:.2f}{'-' if random() < 0.02 else ''}"
        yield (
            month_text,
            f"0{month[2:]}{number // 3:06}",
            f"0000{number % 3 + 1}0",
            gbu,
            plant,
            customer,
            quantity,
            "KG",
        )


def generate_shipments(count: int, month: str) -> Iterator[Sequence[str]]:
    random = Random(month)
    for number in range(count):
        carrier, mode, rate = random.choice(_CARRIERS)
        weight, distance = random.randrange(800, 24_000), random.randrange(90, 1_900)
        figures = f"{weight}.50", str(distance), f"{weight * distance * rate / 1000:.2f}"
        key = f"00{month[2:]}{number // 2:06}", f"000{number % 2 + 1}"
        yield month, *key, carrier, mode, *random.sample(_CITIES, 2), *figures, "EUR"


def generate_cases(count: int, first: datetime, last: datetime) -> list[dict[str, Any]]:
    """Return `count` complaints of the organisation ECO between two UTC times."""
    random, records = Random(count), []
    for number in range(count):
        created = first + (last - first) * random.random()
        closed = created + timedelta(days=random.randrange(3, 40))
        kind, reason, subject = random.choice(_COMPLAINTS)
        records.append(
            {
                "Id": f"500xx{number:010}AAA",
                "CaseNumber": f"{number + 1:08}",
                "CreatedDate": f"{created:%Y-%m-%dT%H:%M:%S}.000+0000",
                "ClosedDate": f"{closed:%Y-%m-%dT%H:%M:%S}.000+0000" if closed < last else None,
                "Status": "Closed" if closed < last else "Open",
                "Type": kind,
                "Reason": reason,
                "Subject": subject,
                "Account": {"attributes": {"type": "Account"}, "Name": "Verrerie du Nord"}
                if number % 2
                else None,
                "PO2_CASE_GBU__c": random.choice(_WEIGHTED_GBUS),
                "PO2_CASE_Organization__c": "ECO",
            }
        )
    return records


class Tickets(Sequence[Sequence[Any]]):
    """A lazy sequence of tickets, modified at even intervals between the Unix times `first` and `last`."""

    def __init__(self, prefix: str, count: int, first: int, last: int) -> None:
        self._prefix, self._numbers, self._first, self._interval_seconds = (
            prefix,
            range(count),
            first,
            (last - first) / count,
        )

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        number = self._numbers[index]
        modified_at, hash_value = self._first + int(number * self._interval_seconds), number * 7919 // 13
        texts = (values[hash_value % len(values)] for values in (_STATUSES, _PRIORITIES, _SUMMARIES, _GROUPS))
        return f"{self._prefix}{number:012}", modified_at, modified_at - hash_value % 400_000, *texts


def generate_page_views(hour: int, count: int) -> Iterator[dict[str, Any]]:
    random = Random(hour)
    for _ in range(count):
        yield {
            "time": hour + random.randrange(3600),
            "site_name": random.choice(("Lyon", "Brussels", "Milan", None)),
            "watcher_name": random.choice(("Intranet", "SAP Fiori", "Salesforce")),
            "pages": 1,
            "requests": random.randrange(8, 90),
            "lcp": int(random.lognormvariate(14, 0.4)),
        }
