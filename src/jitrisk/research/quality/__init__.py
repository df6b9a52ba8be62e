"""The experiment in section 3.2 of Fidandan and Buzluca: the effect of data cleaning on defect models."""
