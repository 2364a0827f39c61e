import json

import pytest


def flags(gpumake, *args, **options):
    return json.loads(gpumake("flags", *args, **options).stdout)


def test_the_options_tie_cc_to_the_toolchain_that_find_shows(gpumake, program):
    program("nvcc")
    found = json.loads(gpumake("find", "cudart", "--json").stdout)
    answer = flags(gpumake, "--arch=9.0,sm_80", "cudart")
    archs = ["--offload-arch=sm_90", "--offload-arch=sm_80"]
    assert answer["cc"] == [f"--cuda-path={found['root']}", *archs]
    for key in ("cflags", "libs"):
        assert answer[key] == found["components"]["cudart"][key]


def test_the_architectures_pick_the_vendor_and_names_follow_it(gpumake, program):
    program("hipcc")
    answer = flags(gpumake, "cudart>=12", env={"GPUMAKE_ARCH": "gfx90a"})
    assert answer["platform"] == "hip" and "-lamdhip64" in answer["libs"]
    assert "it is for cuda" in gpumake("flags", "--arch=gfx90a", "cufftw", status=1).stderr


@pytest.mark.parametrize(
    "word, message",
    [("cufoo", "unknown component"), ("cudart>=99", "found 1"), ("--arch=x", "not an arch")],
)
def test_what_cannot_be_had_is_named(gpumake, program, word, message):
    program("nvcc")
    result = gpumake("flags", word, status=1)
    assert message in result.stderr and not result.stdout
