"""The recipe for Spack 1.0 and later. It builds the git checkout that it is part of."""

# Spack's modules exist only inside Spack.
# mypy: disable-error-code="import, misc"

from pathlib import Path

from spack.package import depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.meson import MesonPackage


class Trace(MesonPackage):
    """A timeline tracer for MPI and MPMD jobs on CPUs and NVIDIA GPUs. It gives one SQLite report
    of all ranks on one clock. One build serves Open MPI and every MPI of the MPICH ABI."""

    git = Path(__file__).resolve().parents[6].as_uri()

    license("Apache-2.0")

    version("main", branch="main")

    variant("cuda", default=False, description="Record CUDA")
    variant("otf2", default=True, description="Export to OTF2")
    variant("sampler", default=True, when="target=x86_64:", description="Sample call stacks")
    variant("viewer", default=True, description="Serve the timeline to a browser")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")  # for the demangler in its runtime
    depends_on("meson@0.60:", type="build")
    depends_on("python@3.9:", type="build")

    depends_on("jansson@2.11:")
    depends_on("sqlite@3.26:")
    depends_on("zstd@1.4:")
    depends_on("cuda@12:", when="+cuda")
    depends_on("otf2@3:", when="+otf2")
    depends_on("elfutils")
    depends_on("libunwind", when="+sampler")
    depends_on("libmicrohttpd@0.9.59:", when="+viewer")

    def meson_args(self) -> "list[str]":
        arguments = [
            f"-D{name}={'enabled' if self.spec.satisfies('+' + name) else 'disabled'}"
            for name in ("cuda", "otf2", "sampler", "viewer")
        ]
        if self.spec.satisfies("+cuda"):
            arguments.append(f"-Dtoolkit={self.spec['cuda'].prefix}")
        return arguments
