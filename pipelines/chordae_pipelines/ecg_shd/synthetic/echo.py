"""An invented echocardiogram, in the fields and the words of MIMIC-IV-ECHO."""

from collections.abc import Mapping

import numpy as np

_GRADES = ("None", "Trace", "Mild [1+]", "Mild-moderate [1-2+]", "Moderate [2+]", "Severe [4+]")
_CUTS = (-0.6, 0, 0.6, 1, 1.7)  # of a severity, in standard deviations
_VENTRICLE = ("Nl RV function",) * 3 + tuple(
    f"{w} global hypokinesis" for w in ("Mild", "Moderate", "Severe")
)
_EFFUSION = ("None", "None", "Fat pad", "Small", "Moderate", "Large")
_PULMONIC = ("None", "Physiologic", "Physiologic", "Mild", "Significant", "Severe")
_CAVA = ("NL IVC", "NL IVC", "NL IVC", "IVC (5-10mmHg)", "Dilated IVC (10-15mmHg)", "Dilated IVC (>15mmHg)")
_ALWAYS_FILLED = ("lvef", "mitral_regurg")


def draw_echo(rng: np.random.Generator, burden: Mapping[str, float]) -> dict[str, object]:
    def severity(part: str) -> float:
        return 0.85 * burden[part] + 0.5 * rng.normal()

    def graded(part: str, words: tuple[str, ...] = _GRADES) -> str:
        return words[np.searchsorted(_CUTS, severity(part))]

    lvef = 5 * round(np.clip(57 - 11 * severity("pump"), 10, 75) / 5)
    velocity, tapse = max(2.7 + 0.45 * severity("right"), 1.2), max(2.2 - 0.4 * severity("right"), 0.6)
    fields = {
        "lvef": lvef,
        "lvef_upper": lvef + 5,
        "biplane_lvef": lvef + int(rng.integers(-3, 6)),
        "septal_thickness": round(1.05 + 0.2 * severity("wall"), 1),
        "inf_lat_thickness": round(1.0 + 0.18 * severity("wall"), 1),
        "lv_wall_thickness": graded("wall", ("Normal",) * 3 + ("Mild", "Moderate", "Severe")),
        "av_pk_vel": round(1.7 * np.exp(0.5 * severity("wall")), 1),
        "av_leaflets": "Normal (3)",
        "aortic_regurg": graded("wall"),
        "mitral_regurg": graded("pump"),
        "tricuspid_regurg": graded("right"),
        "pulm_regurg": graded("right", _PULMONIC),
        "rv_function": graded("right", _VENTRICLE) if rng.random() > 0.04 else "RV not well seen",
        "tapse": round(tapse, 1) if rng.random() > 0.3 else round(10 * tapse),  # centimetres or millimetres
        "pericardial_effusion": graded("fluid", _EFFUSION),
        "tr_velocity": round(velocity, 1),
        "tr_mmhg": round(4 * velocity**2),
        "ivc": graded("right", _CAVA),
        "phtn_severity": graded("right", ("Normal",) * 3 + ("Mild", "Moderate", "Severe")),
    }
    if rng.random() < 0.15:
        fields["aortic_stenosis"] = graded("wall", ("None, incr vel high output", *_GRADES[1:]))
    return {name: value for name, value in fields.items() if name in _ALWAYS_FILLED or rng.random() > 0.1}
