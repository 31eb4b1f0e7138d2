"""The crossbar benchmarks: exactness, the effect of each pass, and accuracy against noise."""

import importlib
import json
import os
import subprocess
import tempfile
from math import ceil
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "compile"
SIDE = 64
VARIANTS: dict[str, list[str]] = {
    "tiling": ["--disable", "interchange,unroll"],
    "interchange": ["--disable", "unroll"],
    "unrolling": ["--disable", "interchange"],
    "both": [],
}
NOISES = [0, 0.01, 0.02, 0.05, 0.1, 0.2]
SEEDS = [1, 2, 3]

# The file, the definition, its sizes, and each of its products as (m, n, k).
SQUARE = (256, 256, 256)
BENCHMARKS: list[tuple[str, str, str, list[tuple[int, int, int]]]] = [
    ("products", "mm", "M=256,N=256,K=256", [SQUARE]),
    ("products", "mm2", "M=256,N=256,K=256,P=256", [SQUARE] * 2),
    ("products", "mm3", "M=256,N=256,K=256,P=256,Q=256", [SQUARE] * 3),
    ("products", "tmm", "M=300,N=200,K=250", [(300, 200, 250)]),
    ("products", "mv", "M=512,K=512", [(512, 1, 512)]),
    (
        "networks",
        "mlp3",
        "B=256,M=256,N=128,P=128,Q=64",
        [(256, 128, 256), (256, 128, 128), (256, 64, 128)],
    ),
    ("networks", "conv1d", "B=4,C=64,W=130,F=64,KW=3", [(512, 64, 192)]),
    ("networks", "conv2d", "B=2,C=32,H=18,W=18,F=64,KH=3,KW=3", [(512, 64, 288)]),
    ("networks", "conv3d", "B=1,C=16,D=10,H=10,W=10,F=32,KD=3,KH=3,KW=3", [(512, 32, 432)]),
    ("networks", "lstm", "B=256,N=128,H=64", [(256, 256, 128), (256, 256, 64)]),
    (
        "networks",
        "wavenet",
        "B=1,C=64,T=516,F=64,S=256,dilation=4",
        [(512, 64, 128), (512, 64, 128), (512, 64, 64), (512, 256, 64)],
    ),
    ("products", "kronecker", "M=32,N=32,P=16,Q=16", [(1024, 256, 1)]),
    ("contractions", "ab_acd_dbc", "A=128,B=128,C=16,D=32", [(128, 128, 512)]),
    ("contractions", "abc_acd_db", "A=32,B=128,C=32,D=128", [(1024, 128, 128)]),
    ("contractions", "abc_bda_dc", "A=32,B=32,C=128,D=128", [(1024, 128, 128)]),
    ("contractions", "abcd_aebf_dfce", "A=16,B=16,C=16,D=16,E=16,F=16", [SQUARE]),
]


def perfwright(*arguments: object) -> Any:
    command = [os.environ["PERFWRIGHT"], *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def simulate(file: str, *options: object) -> Any:
    return perfwright("compile", EXAMPLES / f"{file}.tc", "--target", "crossbar", "--run", *options)


def fewest_writes(products: list[tuple[int, int, int]]) -> int:
    """Each weight of the smaller operand must be written once."""
    return sum(ceil(k / SIDE) * ceil(min(m, n) / SIDE) for m, n, k in products)


def compare_passes() -> dict[str, Any]:
    print("Simulated: ms, uJ and tile writes on four ideal tiles of 64 by 64")
    print(f"{'':15}" + "".join(f"{name:>22}" for name in VARIANTS) + "  fewest  exact")
    rows = {}
    for file, name, shape, products in BENCHMARKS:
        runs = {
            variant: simulate(file, "-f", name, "--shape", shape, *options)
            for variant, options in VARIANTS.items()
        }
        row: dict[str, Any] = {
            variant: {key: run[key] for key in ("seconds", "joules", "tile_writes")}
            for variant, run in runs.items()
        }
        row["fewest_writes"] = fewest_writes(products)
        row["bit_exact"] = all(run["exact"] for run in runs.values())
        cells = [
            f"{run['seconds'] * 1e3:10.2f}{run['joules'] * 1e6:7.0f}{run['tile_writes']:5}"
            for run in runs.values()
        ]
        print(f"{name:15}{''.join(cells)}{row['fewest_writes']:8}  {row['bit_exact']}", flush=True)
        rows[name] = row
    return rows


def large_product() -> dict[str, float]:
    sizes = {"m": 700, "n": 512, "k": 500}
    shape = ",".join(f"{name.upper()}={size}" for name, size in sizes.items())
    four = simulate("products", "-f", "mm", "--shape", shape)
    one = simulate("products", "-f", "mm", "--shape", shape, "--disable", "unroll")
    settings = [f"{name}={size}" for name, size in sizes.items()]
    predicted = perfwright(
        "accel", "predict", "--device", "crossbar", "--dtype", "i8", "gemm", *settings
    )
    figures = {
        "four_tile_speedup": one["seconds"] / four["seconds"],
        "multiply_adds_per_second": four["multiply_adds"] / four["elapsed_seconds"],
        "prediction_error": abs(predicted["predicted_seconds"] / four["seconds"] - 1),
    }
    print(f"\nFor {shape}:")
    for name, value in figures.items():
        print(f"  {name.replace('_', ' '):26}{value:.3g}")
    return figures


def accuracy_against_noise(folder: Path) -> dict[str, float]:
    """Trains on two thirds of the UCI handwritten digits, and tests on the rest."""
    numpy = importlib.import_module("numpy")
    images, labels = importlib.import_module("sklearn.datasets").load_digits(return_X_y=True)
    order = numpy.random.default_rng(1).permutation(len(labels))
    train, test = order[:1200], order[1200:]
    networks = importlib.import_module("sklearn.neural_network")
    model = networks.MLPClassifier((64,), solver="lbfgs", alpha=0.1, max_iter=500, random_state=1)
    model.fit(images[train] / 16, labels[train])
    arrays = [images[test] / 16, *model.coefs_, *model.intercepts_]
    inputs = []
    for name, array in zip(("X", "W1", "W2", "B1", "B2"), arrays):
        numpy.save(folder / name, array)
        inputs += ["--input", f"{name}={folder / name}.npy"]

    def accuracy(*options: object) -> float:
        simulate("classifier", *inputs, "--save", folder, *options)
        return float((numpy.load(folder / "Y.npy").argmax(axis=1) == labels[test]).mean())

    figures = {"float": model.score(images[test] / 16, labels[test])}
    for noise in NOISES:
        scores = [accuracy("--noise", noise, "--seed", seed) for seed in (SEEDS if noise else [1])]
        figures[f"noise {noise}"] = sum(scores) / len(scores)
    figures["clipping"] = accuracy("--clip")
    print(f"\nAccuracy on {len(test)} held-out digits; all but float are simulated")
    for name, value in figures.items():
        print(f"  {name:12}{value:.1%}")
    return figures


def main() -> None:
    rows = compare_passes()
    large = large_product()
    with tempfile.TemporaryDirectory() as folder:
        accuracy = accuracy_against_noise(Path(folder))
    summary = {
        "simulated": True,
        "bit_exact": all(row["bit_exact"] for row in rows.values()),
        "writes_at_minimum": all(
            row["both"]["tile_writes"] == row["fewest_writes"] for row in rows.values()
        ),
    }
    print(json.dumps({**summary, **large, "accuracy": accuracy, "benchmarks": rows}))


if __name__ == "__main__":
    main()
