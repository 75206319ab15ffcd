"""The measurements that are taken of each of Build's answers. docs/build-evals.md calls each a rung."""
