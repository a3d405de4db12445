"""Why a case is flagged."""

from typing import NamedTuple

UNLIKE, LOCAL, SHAPE = "unlike the training set", "local finding", "shape"


class Reason(NamedTuple):
    name: str  # a few words from a fixed list, to filter by
    explanation: str  # one plain sentence


_SENTENCES = {
    LOCAL: "One place is unlike the same place in normal cases.",
    SHAPE: "Anatomy is displaced, enlarged or missing.",
    "motion": "Parts of the scan disagree with each other, as when the subject moves.",
    "ghosting": "A faint, shifted copy of the image lies over it.",
    "noise": "It is noisier than normal cases.",
    "blur": "It has less fine detail than normal cases.",
    "uneven brightness": "It is brighter on one side than normal cases are.",
    "cut off": "Part of the anatomy lies outside the scan.",
    "contrast": "Its tissues differ in brightness from those of normal cases, as in another sequence.",
    "orientation": "It fits the normal cases better when it is turned: check the orientation in its header.",
    "intensity scale": "Its values are in other units than those of normal cases: check its slope and intercept.",
    "voxel spacing": "It fits the normal cases better at another size: check the voxel spacing in its header.",
    "body part": "It shows other anatomy than normal cases do, or much more.",
    UNLIKE: "As a whole it is unlike the training set.",
}
REASONS = tuple(_SENTENCES)


def reason(name: str, explanation: str | None = None) -> Reason:
    return Reason(name, explanation or _SENTENCES[name])
