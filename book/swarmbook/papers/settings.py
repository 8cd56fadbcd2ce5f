"""The two papers' parameter tables, as optimisers under their keys in `OPTIMIZERS`.

What a paper prints is written out here. Whatever it leaves open is the class's default. Where a
table holds variants, "default" is the paper's main setting.
"""

from dataclasses import replace

from swarmfs import optimizers as opt
from swarmfs.optimizers import Optimizer

Variants = dict[str, dict[str, Optimizer]]

# Xie et al. (2021), Table 3. Every population has 30 members.
XIE: dict[str, Optimizer] = {
    "pso": opt.PSO(inertia=(0.9, 0.4), cognitive=2.0, social=2.0),
    "de": opt.DE(weight=None, crossover_rate=0.4),
    "sca": opt.SCA(amplitude=(3.0, 0.0)),
    "da": opt.DA(
        separation=0.1, alignment=0.1, cohesion=0.7, food=1.0, enemy=1.0, inertia=(0.9, 0.4)
    ),
    "gwo": opt.GWO(amplitude=(2.0, 0.0)),
    "cso": opt.CSO(mean_pull=0.1),
    "hpso-ssm": opt.HPSOSSM(cognitive=2.0, social=2.0),
    "bpso": opt.BPSO(inertia=(0.9, 0.01), cognitive=2.0, social=2.0),
    "mbpso": opt.MBPSO(inertia=1.4, cognitive=2.0, social=2.0),
    "catfish-bpso": opt.CatfishBPSO(inertia=1.0, cognitive=2.0, social=2.0, replaced_share=0.1),
    "gpso": opt.GPSO(inertia=0.9, cognitive=2.6, social=1.5, crossover_rate=0.7, mutation_rate=0.3),
    "mpsoelm": opt.MPSOELM(),
    "mfopso": opt.MFOPSO(inertia=0.9, cognitive=2.0, social=2.0),
    "bbpsova": opt.BBPSOVA(),
    "alpso": opt.ALPSO(inertia=0.6),
    "psova1": opt.PSOVA1(cognitive=2.0, social=2.0, mirror_threshold=0.9),
    "psova2": opt.PSOVA2(exemplar_share=0.4),
}

# Second readings of two rivals whose sources disagree.
XIE_READINGS: Variants = {
    "hpso-ssm": {"swapped": opt.HPSOSSM(swapped=True)},
    "catfish-bpso": {"extremes": opt.CatfishBPSO(extremes=True)},
}

# The columns of Tables 10 and 11, which add the mechanisms in turn. Only Table 11 has "mirroring".
_PLAIN_MOVE = opt.PSOVA1(ameliorated_signals=False, spiral=False)
XIE_COLUMNS: Variants = {
    "pso": {"default": XIE["pso"]},
    "psova1": {
        "mirroring": replace(
            _PLAIN_MOVE, chaotic_start=False, gaussian_leader=False, de_repair=False
        ),
        "1": replace(_PLAIN_MOVE, mirroring=False, de_repair=False),
        "1+2": _PLAIN_MOVE,
        "1+2+3": opt.PSOVA1(spiral=False),
        "default": XIE["psova1"],
    },
    "psova2": {
        "1": opt.PSOVA2(redispatch=False, exemplar_breeding=False, coefficients=()),
        "1+2": opt.PSOVA2(exemplar_breeding=False, coefficients=()),
        "1+2+3": opt.PSOVA2(coefficients=()),
        "default": XIE["psova2"],
    },
}


def table11_columns(width: float, max_velocity: float | None = None) -> Variants:
    """`XIE_COLUMNS` for a test function whose box is this wide.

    PSOVA2's Gaussian starts with a deviation of 1 in the function's own units. All columns share
    one velocity limit, so that each adds only its mechanism. By default there is none, since the
    paper's "Standard PSO" behaves like a swarm without one.
    """

    def adapt(optimizer: Optimizer) -> Optimizer:
        changes: dict = {"max_velocity": max_velocity}
        if isinstance(optimizer, opt.PSOVA2):
            changes["noise"] = 1 / width
        return replace(optimizer, **changes)

    return {
        key: {variant: adapt(optimizer) for variant, optimizer in variants.items()}
        for key, variants in XIE_COLUMNS.items()
    }


def _constant_pso(w: float, c1: float, c2: float) -> Optimizer:
    return opt.PSO(population=30, inertia=w, cognitive=c1, social=c2, max_velocity=None)


# Bajer et al. (2020): the seven of Tables 2 and 3, and the GA that replaces SGA in Tables 5 and 6.
BAJER: dict[str, Optimizer] = {
    "abc": opt.ABC(population=30, limit=250),
    "de": opt.DE(population=50, weight=0.5, crossover_rate=0.9),
    "sga": opt.SGA(population=50, crossover_rate=0.9, mutation_rate=0.1),
    "pso": _constant_pso(0.7298, 1.496, 1.496),
    "sca": opt.SCA(population=30),
    "woa": opt.WOA(population=30),
    "jaya": opt.Jaya(population=20),
    "mu-plus-lambda": opt.MuPlusLambda(population=50, crossover_rate=0.9, mutation_rate=0.1),
}

# The second reading of the mutation rate: per child, and not per bit.
BAJER_READINGS: Variants = {
    "sga": {"one-bit": opt.SGA(one_bit=True)},
    "mu-plus-lambda": {"one-bit": opt.MuPlusLambda(one_bit=True)},
}

# Table 4: the settings tried after the first comparison.
_SIZES = {"N=20": 20, "default": 30, "N=50": 50, "N=70": 70, "N=100": 100}
BAJER_TUNING: Variants = {
    "pso": {
        "default": BAJER["pso"],
        "c1=2.0412": _constant_pso(0.729, 2.0412, 0.9477),
        "c1=0.95": _constant_pso(0.1, 0.95, 2.85),
    },
    "sca": {variant: opt.SCA(population=n) for variant, n in _SIZES.items()},
    "woa": {variant: opt.WOA(population=n) for variant, n in _SIZES.items()},
}

# Tables 5 and 6: the variant of each optimiser. The paper stars the tuned ones.
BAJER_STARRED = {
    "abc": "default",
    "de": "default",
    "mu-plus-lambda": "default",
    "pso": "c1=2.0412",
    "sca": "N=70",
    "woa": "N=70",
    "jaya": "default",
}
