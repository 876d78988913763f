"""The light formula at one point, as a row of a listing and in words."""

from collections.abc import Iterator

from grader.key.working import Lit

from .items import Row, written

NO_TERMS = "The terms at each pixel of this case need the reference renderer, which is not in this kit."


def _light_row(lit: Lit, light: int, index: int) -> Row:
    terms = {"L": lit.L, "R": lit.R, "H": lit.H, "N.L": lit.N_dot_L}
    row = {name: values[light, ..., index].tolist() for name, values in terms.items() if values is not None}
    if "H" in row:
        row["N.H"] = float(lit.N[:, index] @ row["H"])
    return row | {"diffuse": float(lit.diffuse[light, index]), "specular": float(lit.specular[light, index])}


def lighting_row(lit: Lit, index: int) -> Row:
    return {
        "p": lit.p[:, index].tolist(),
        "N": lit.N[:, index].tolist(),
        "E": lit.E[:, index].tolist() or None,
        "ambient": float(lit.ambient[index]),
        "lights": [_light_row(lit, light, index) for light in range(len(lit.L))],
        "intensity": float(lit.intensity[index]),
    }


def lighting_sum(row: Row) -> str:
    terms = [f"ambient {written(row['ambient'])}"]
    terms += [f"{term} {written(light[term])}" for light in row["lights"] for term in ("diffuse", "specular")]
    return f"{' + '.join(terms)} = {written(row['intensity'])}"


def lighting_lines(row: Row) -> Iterator[str]:
    yield f"p {written(row['p'])}, N {written(row['N'])}"
    if row["E"]:
        yield f"E {written(row['E'])}"
    for number, light in enumerate(row["lights"]):
        yield f"light {number}: L {written(light['L'])}, N.L {written(light['N.L'])}"
        highlight = ", ".join(f"{name} {written(light[name])}" for name in ("R", "H", "N.H") if name in light)
        yield f"light {number}: {highlight}" + (", behind the surface" if light["N.L"] <= 0 else "")
    yield lighting_sum(row)
