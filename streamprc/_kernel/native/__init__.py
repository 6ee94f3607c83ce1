"""The compiled kernel. `core` is built from the files beside it; `pure` specifies it."""
