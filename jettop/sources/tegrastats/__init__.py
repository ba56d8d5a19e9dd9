"""Reads the text of tegrastats, from TK1 to L4T 39.

`grammar` parses one line at a time, and `bulk` thousands, whose numbers `scan` finds.
`stamps` and `dates` read the clocks in the text.
`reader` joins these steps to the rule for time, which has three parts:

1. `agreement`: a line gets one stamp. Its two clocks agree, or the one that makes sense wins.
2. `overlaps`: time that the log has covered already is not covered again.
3. `clock`: stamps become times, with a break wherever the log does not cover the step.
"""
