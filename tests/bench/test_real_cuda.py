"""Checks against NVIDIA's own headers and libraries, which need no GPU.

JETTOP_TEST_CUDA names folders, joined by colons, into which `pip install --target` has put one release each.
"""

import ctypes
import os
import re
from pathlib import Path

import pytest

from jettop.workloads.cublas.cuda import SIGNATURES, Code
from tests.bench.conftest import STANDIN, build_standin, compile_with

# How ctypes may pass each argument: any pointer as void *, and any enum of the same size as int.
PASSING = """
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <type_traits>
template <class Ours, class Real> constexpr bool fits() {
    if constexpr (std::is_same_v<Ours, void *>) return std::is_pointer_v<Real>;
    else if constexpr (std::is_pointer_v<Ours>)
        return std::is_pointer_v<Real> && fits<std::remove_pointer_t<Ours>, std::remove_pointer_t<Real>>();
    else if constexpr (std::is_enum_v<Real>) return std::is_same_v<Ours, int> && sizeof(Real) == sizeof(int);
    else return std::is_same_v<Ours, Real>;
}
template <class... Ours> struct Call {
    template <class Status, class... Real, std::enable_if_t<sizeof...(Real) == sizeof...(Ours), int> = 0>
    static constexpr bool suits(Status (*)(Real...)) {
        return fits<int, Status>() && (fits<Ours, Real>() && ...);
    }
};
// The header has an inline overload for CUDA 10's arguments. This picks the function that is exported.
constexpr cublasStatus_t (*gemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
    const void *, const void *, cudaDataType, int, const void *, cudaDataType, int,
    const void *, void *, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t) = cublasGemmEx;
"""
C_TYPES = {ctypes.c_int: "int", ctypes.c_size_t: "size_t", ctypes.c_void_p: "void *"}
C_TYPES |= {ctypes.POINTER(kind): f"{name} *" for kind, name in C_TYPES.items()}


@pytest.fixture(params=os.environ.get("JETTOP_TEST_CUDA", "").split(":"))
def nvidia(request):
    if not request.param:
        pytest.skip("needs NVIDIA's headers and libraries in JETTOP_TEST_CUDA; see docs/reference/modules.md")
    return Path(request.param, "nvidia")


def includes(nvidia):
    return [f"-I{folder}" for folder in nvidia.glob("*/include")]


def test_every_constant_and_signature_is_as_in_the_headers(nvidia, tmp_path):
    claims = [f"{name} == {int(code)}" for name, code in Code.__members__.items()]
    for name, arguments in SIGNATURES.items():
        listed = ", ".join(C_TYPES[argument] for argument in arguments)
        claims.append(f"Call<{listed}>::suits({'gemm' if name == 'cublasGemmEx' else name})")
    standins = re.findall(r"(\w+) = (-?\d+)", STANDIN.with_suffix(".h").read_text())
    claims += [f"{name} == {value}" for name, value in standins]
    (tmp_path / "claims.cpp").write_text(PASSING + "".join(f"static_assert({claim});\n" for claim in claims))
    compile_with("-fsyntax-only", *includes(nvidia), tmp_path / "claims.cpp")


def test_the_stand_in_defines_what_the_headers_declare(nvidia, tmp_path):
    build_standin(tmp_path, "-DREAL_HEADERS", "-Werror=missing-declarations", *includes(nvidia))


def test_the_real_libraries_have_each_function(nvidia):
    (runtime,), (cublas,) = (nvidia.glob(f"*/lib/lib{name}.so.*") for name in ("cudart", "cublas"))
    for name in SIGNATURES:
        assert hasattr(ctypes.CDLL(cublas if name.startswith("cublas") else runtime), name)


def test_the_real_runtime_finds_no_driver(nvidia, jettop):
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        (runtime,) = nvidia.glob("*/lib/libcudart.so.*")
    else:
        pytest.skip("this machine has a driver")
    said = jettop("bench", status=1, env={"LD_LIBRARY_PATH": str(runtime.parent)}).stderr
    assert said.startswith(f"jettop: CUDA {runtime.suffix[1:]}.")
    assert "not NVIDIA's driver" in said
