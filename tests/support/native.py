"""Builds the C tests, and the files that they read."""

import subprocess

import numpy as np

from notesort.driver import open_device
from notesort.tools.bench.inspection import wire_bytes
from support import ROOT, tool

WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
COMMON = ["-std=c11", "-ffp-contract=off", "-fno-math-errno", f"-I{ROOT / 'csrc'}", *WARNINGS]
SANITIZERS = [
    "-O1",
    "-g",
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
]
SOURCES = sorted(ROOT.glob("csrc/*/*.c"))
ARM = {
    "aarch64": ("aarch64-linux-gnu-gcc", "qemu-aarch64"),
    "armhf": ("arm-linux-gnueabihf-gcc", "qemu-arm"),
}


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, errors="replace", **options
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]
    return done.stdout


def build(compiler, flags, folder, *programs):
    """Compiles the core once, with warnings as errors, and links each program against it."""
    run(tool(compiler), *COMMON, *flags, "-c", *SOURCES, cwd=folder)
    for program in programs:
        parts = ROOT / f"tests/c/{program}.c", *folder.glob("*.o"), "-lm"
        run(compiler, *COMMON, *flags, *parts, "-o", folder / program)
    return [folder / program for program in programs]


def export(model, folder, query="notes=24&seed=3"):
    """Writes a model's arrays and a mock's raw bytes. Returns the driver's frames of them."""
    folder.mkdir()
    for name, array in model.arrays.items():
        array.tofile(folder / name)
    with open_device(f"mock:?{query}") as device:
        frames = [scan.frames[0].copy() for scan in device.scans()]
    with open_device(f"mock:?{query}") as device:
        shading = device.calibration.sensors[0].shading()
        device.use(None)
        (folder / "wire").write_bytes(
            b"".join(wire_bytes(scan.item, scan.frames[0]) for scan in device.scans())
        )
    for name in ("dark", "gain"):
        getattr(shading, name).tofile(folder / name)
    np.uint32(shading.strip_light).tofile(folder / "strip_light")
    frames[0].tofile(folder / "frame")
    return frames


def fuzz(target, model, folder, *limits):
    export(model, folder / "model", "notes=1&damage=hole:20&damage=stain:12")
    # Tracing each comparison of pixels would make inspection several times slower.
    untraced = ["-fno-sanitize-coverage=trace-cmp"] * (target == "model")
    flags = [*SANITIZERS, "-fsanitize=fuzzer", *untraced]
    (program,) = build("clang", flags, folder, f"fuzz_{target}")
    options = {"cwd": folder, "env": {"FUZZ_MODEL": str(folder / "model")}, "errors": "replace"}
    done = subprocess.run([program, "-seed=1", *limits], capture_output=True, **options)
    assert done.returncode == 0, done.stderr[-6000:]
    return done.stderr.splitlines()[-2:]
