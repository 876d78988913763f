"""The light formula at one point, as a row of a listing and in words."""

from collections.abc import Iterator

from grader.key.working import Lit

from .items import Row, written

NO_TERMS = "The terms at each pixel of this case need the reference renderer, which is not in this kit."


def lighting_row(lit: Lit, index: int) -> Row:
    terms = {"L": lit.L, "R": lit.R, "N.L": lit.N_dot_L, "diffuse": lit.diffuse, "specular": lit.specular}
    lights = [
        {name: values[light, ..., index].tolist() for name, values in terms.items()}
        for light in range(len(lit.L))
    ]
    return {
        "p": lit.p[:, index].tolist(),
        "N": lit.N[:, index].tolist(),
        "E": lit.E[:, index].tolist() or None,
        "ambient": float(lit.ambient[index]),
        "lights": lights,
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
        yield f"light {number}: R {written(light['R'])}" + (
            ", behind the surface" if light["N.L"] <= 0 else ""
        )
    yield lighting_sum(row)
