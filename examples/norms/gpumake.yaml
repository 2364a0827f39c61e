project: norms
version: 0.1.0
targets:
  norms:
    type: python
    sources: [norms.pyx, squares.cu]
    cython:
      directives: {embedsignature: true}
