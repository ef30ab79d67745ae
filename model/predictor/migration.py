"""Reading the snapshots of earlier formats. What is listed here describes old files, so it never changes."""

from typing import Any

import numpy as np

from kgserve.packing import Arrays

_OF_RULE = "confidence asked reverse precision local support hops paths share_of_walks ends".split()  # noqa: SIM905
_OF_TRAITS = "best_trait best_trait_support summed_traits mean_trait breadth_of_traits".split()  # noqa: SIM905
_OF_ROLES = """answers lacks_role expected_missing degree roles best_fit mean_fit worst_fit best_fit_support odds_for
    odds_against typical_answers fewest_typical_answers twins_with_role twins_without_role
    twins_with_one_answer""".split()  # noqa: SIM905

# The rows of a format-1 ranker, which stored no names.
FORMAT_1_FEATURES = (
    *(f"rules.top_{name}[{rank}]" for rank in range(2) for name in _OF_RULE),
    *(f"rules.best_{name}" for name in _OF_RULE[:5]),
    *(f"rules.weight_by_hops[{hop}]" for hop in range(5)),
    "rules.rules",
    *(f"rules.summed_{name}" for name in ("confidence", "precision", "local")),
    "rules.weight_by_chance",
    *(f"rules.failures_by_hops[{hop}]" for hop in range(2)),
    *(f"distance.{name}_by_hops[{hop}]" for name in ("paths", "chance") for hop in range(5)),
    "distance.best_closure",
    "distance.summed_closure",
    *(
        f"analogies.{name}"
        for name in ("all_peers", "peers_share", "sharp_share", "close_share", "closest_voter")
    ),
    *(f"analogies.{name}[{side}]" for side in range(2) for name in _OF_TRAITS),
    "analogies.likeness",
    "analogies.mean_likeness",
    *(f"{end}.{name}" for end in ("candidate", "anchor") for name in _OF_ROLES),
    "loops.rate",
    *(f"vectors.{name}" for name in ("present", "share", "structure", "identity")),
)
_CALIBRATIONS = "best_calibration", "vectors_calibration"
# Format 1 took every graph to state this share of its facts.
_FORMAT_1_STATED = 0.8


def migrate(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """A snapshot's header and arrays, as the present format has them."""
    if header["format"] == 1:
        header = header | {
            "format": 2,
            "features": FORMAT_1_FEATURES,
            "fit": header["fit"] | {"outdated": True},
        }
        relations = len(arrays["role_vectors"]) // 2
        arrays = arrays | {
            # The middle one of its three models is no longer used.
            **{f"{name}.weights": arrays[f"{name}.weights"][[0, 2]] for name in _CALIBRATIONS},
            "completeness.own": np.full(relations, _FORMAT_1_STATED),
            "completeness.own_weight": np.ones(relations),
            "completeness.overall": np.array([_FORMAT_1_STATED]),
        }
    return header, arrays
