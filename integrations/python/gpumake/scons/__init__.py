"""The folder for the `toolpath` of SCons."""
