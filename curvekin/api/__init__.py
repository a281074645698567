"""The Python API, whose public names `curvekin` exports. The commands call it too.

`loading`, `clustering`, `imputation` and `screening` each hold one entry function and its result
class. The other modules convert arguments, run analyses and write files for all four.
"""
