"""Every scalar operator on every type: the executor against TVM's LLVM build."""
