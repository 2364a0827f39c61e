"""The length of a vector, worked out on a GPU."""

cdef extern from "squares.h":
    const char *sum_of_squares(const float *values, size_t count, float *total)

# gpumake gives these constants. With --stub, both are 0.
cuda_version = CUDA_VERSION
hip_version = HIP_VERSION


def norm(const float[::1] values):
    """The Euclidean norm of a buffer of floats, such as array.array("f", [3, 4])."""
    cdef float total = 0
    cdef const char *problem = NULL
    if not (CUDA_VERSION or HIP_VERSION):
        raise RuntimeError("this module was built with no toolkit")
    if values.shape[0] > 0:
        problem = sum_of_squares(&values[0], values.shape[0], &total)
    if problem:
        raise RuntimeError(problem.decode())
    return total ** 0.5
