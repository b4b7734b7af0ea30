"""Finding devices, with drivers that describe machines which the tests do not have."""

import os
import re
import subprocess
import textwrap

import pytest
from helpers import ROOT, run_python

# Card 0 is a Pascal, and cards 1 and 2 are Hoppers. A handle's last digit is its card's number.
CUDA = r"""
int cuDriverGetVersion(int* version) { *version = 13000; return 0; }
int cuDeviceGetCount(int* count) { *count = atoi(getenv("CARDS")); return 0; }
int cuDeviceGet(int* device, int number) { *device = number; return 0; }
int cuDeviceGetName(char* name, int size, int device) { strcpy(name, "card"); return 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { *bytes = 1 << 30; return 0; }
int cuDeviceGetAttribute(int* value, int which, int device) {
  *value = which == 75 ? (device == 0 ? 6 : 9) : which == 76 ? device == 0 : 49152;
  return 0;
}
static long current;
int cuDevicePrimaryCtxRetain(long* context, int device) {
  dprintf(1, "context %d\n", device);
  *context = 100 + device;
  return 0;
}
int cuCtxGetCurrent(long* context) { *context = current; return 0; }
int cuCtxSetCurrent(long context) { current = context; return 0; }
int cuCtxGetDevice(int* device) { *device = current % 10; return 0; }
int cuStreamGetCtx(long stream, long* context) { *context = 100 + stream % 10; return 0; }
int cuStreamIsCapturing(long stream, int* status) {
  dprintf(1, "stream %ld on %ld\n", stream, current % 10);
  *status = 1;
  return 0;
}
int cuPointerGetAttribute(int* card, int which, long pointer) { *card = pointer % 10; return 0; }
"""

NVRTC = """
int nvrtcVersion(int* major, int* minor) { *major = 13; *minor = 0; return 0; }
int nvrtcGetNumSupportedArchs(int* count) { *count = 2; return 0; }
int nvrtcGetSupportedArchs(int* known) { known[0] = 75; known[1] = 90; return 0; }
"""

# GPU "a" has OpenCL 1.1, "b" has no float64, and "c" has all that Sennit needs.
OPENCL = """
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
cl_int clGetPlatformIDs(cl_uint size, cl_platform_id* platforms, cl_uint* count) {
  if (count) *count = 1;
  return 0;
}
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint size,
                      cl_device_id* devices, cl_uint* count) {
  if (count) *count = atoi(getenv("GPUS"));
  for (long i = 0; i < size; ++i) devices[i] = (cl_device_id)('a' + i);
  return 0;
}
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info which, size_t size, void* value,
                       size_t* needed) {
  const char name[2] = {(long)device};
  const char* text = which == CL_DEVICE_NAME ? name
      : which == CL_DEVICE_VERSION ? (*name == 'a' ? "OpenCL 1.1 old" : "OpenCL 3.0 new")
      : which == CL_DEVICE_EXTENSIONS ? (*name == 'b' ? "" : "cl_khr_fp64") : NULL;
  const long number = which == CL_DEVICE_TYPE ? CL_DEVICE_TYPE_GPU : 32768;
  if (needed) *needed = strlen(text) + 1;
  if (value) memcpy(value, text ? (const void*)text : &number, size);
  return 0;
}
"""


@pytest.fixture(scope="module")
def run_with(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drivers")

    def build(name, code, header, pattern, prefix=""):
        """Each function that Sennit looks up, and the code does not define, does nothing."""
        names = {prefix + each for each in re.findall(pattern, (ROOT / header).read_text())}
        rest = "".join(f"int {f}() {{ return 0; }}\n" for f in names if f"{f}(" not in code)
        includes = "".join(f"#include <{each}.h>\n" for each in ("stdio", "stdlib", "string"))
        (folder / "given.c").write_text(includes + code)
        (folder / "rest.c").write_text(rest)
        command = ["cc", "-shared", "-fPIC", "given.c", "rest.c", "-o", name]
        subprocess.run(command, cwd=folder, check=True)

    build("libcuda.so.1", CUDA, "src/gpu/cuda/api.hpp", r'"(cu\w+)"')
    build("libnvrtc.so.13", NVRTC, "src/gpu/cuda/nvrtc.cpp", r'"(nvrtc[A-Z]\w+)"')
    build("libOpenCL.so.1", OPENCL, "src/gpu/opencl/api.hpp", r"SENNIT_OPENCL\(([A-Z]\w+)", "cl")
    (folder / "libnvrtc.so.12").symlink_to("libnvrtc.so.13")

    def run(code, cards=0, gpus=0):
        prelude = f"import ctypes, sennit as sn; ctypes.CDLL('{folder}/libnvrtc.so.13')\n"
        paths = ":".join([str(folder), os.environ.get("LD_LIBRARY_PATH", "")]).rstrip(":")
        environment = {"LD_LIBRARY_PATH": paths, "CARDS": cards, "GPUS": gpus, "SENNIT_DEVICE": ""}
        return run_python(prelude + textwrap.dedent(code), **environment).splitlines()

    return run


REFUSAL = """
    try:
        {}
    except (ValueError, sn.DeviceError) as error:
        print(error)"""


def test_an_old_card_hides_no_other(run_with):
    listing = "print(*sn.devices(), sn.default_device(), sn.device('cuda'))"
    assert run_with(listing, cards=3) == ["cpu cuda:1 cuda:2 cuda:1 cuda:1"]
    (refusal,) = run_with(REFUSAL.format("sn.device('cuda:0')"), cards=3)
    assert "cuda:0 (card) cannot be used" in refusal and "sennit[cuda12]" in refusal
    assert run_with("print(sn.unavailable_reason('cuda'))", cards=1) == [refusal]


def test_a_pointer_and_a_stream_name_their_own_card(run_with):
    pointer = """
        interface = {"shape": (1,), "typestr": "|u1", "data": (4002, False), "version": 3}
        print(sn.asarray(type("Foreign", (), {"__cuda_array_interface__": interface})()).device)"""
    assert run_with(pointer, cards=3) == ["cuda:2"]
    stream = """
        import contextlib
        foreign = type("Foreign", (), {"__cuda_stream__": lambda _: (0, 52)})()
        with sn.stream(foreign), contextlib.suppress(sn.DeviceError):
            sn.synchronize("cuda:2")"""
    output = run_with(stream, cards=3)
    assert output[:2] == ["context 2", "stream 52 on 2"]


def test_the_default_device_can_run_the_default_type(run_with):
    listing = "print(*sn.devices(), sn.default_device())"
    assert run_with(listing, gpus=2) == ["cpu opencl:1 cpu"]
    assert run_with(listing, gpus=3) == ["cpu opencl:1 opencl:2 opencl:2"]
    (refusal,) = run_with(REFUSAL.format("sn.device('opencl:0')"), gpus=3)
    assert "it has OpenCL 1.1 old, and Sennit needs 1.2" in refusal
