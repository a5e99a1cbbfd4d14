"""Runs whole agent turns: memory, model calls and tools. It needs no Django.

`agent` is the interface, `turn` the loop, and `dispatch` what stands between a reply and a tool.
A `Host` says where the composition comes from and where things are kept.
"""
