"""The code metrics of Table 2 in Fidandan and Buzluca, for a file or a class.

docs/research/dataset.md defines each abbreviation.
"""

CODE_METRIC_NAMES = tuple("NOS NLA NLM NLG NLS LLOC WMC McCC RFC NOA NUMPAR NII CBOI".split())  # noqa: SIM905
