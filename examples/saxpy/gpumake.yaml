project: saxpy
targets:
  saxpy:
    type: executable
    sources: [saxpy.cu]
