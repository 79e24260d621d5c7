"""The paper's claims. Each gets one verdict, from a stated rule that could fail."""

from typing import NamedTuple

REPRODUCED = "reproduced"
CHANGED = "reproduced after a change"  # it fails as the paper describes it, and holds otherwise
DIFFERS = "differs"
UNTESTED = "not tested here"
VERDICTS = (REPRODUCED, CHANGED, DIFFERS, UNTESTED)


class Claim(NamedTuple):
    """`paper` and `ours` are a few words each. `detail` is Markdown."""

    claim: str
    paper: str
    ours: str
    rule: str
    verdict: str
    detail: str = ""


def verdict(holds: object, *, after_change: object = False, testable: object = True) -> str:
    """`holds` as the paper describes it, or only `after_change`."""
    if not testable:
        return UNTESTED
    if holds:
        return REPRODUCED
    return CHANGED if after_change else DIFFERS
