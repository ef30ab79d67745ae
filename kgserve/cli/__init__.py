"""The `kgserve` command, which wires the gateway, the worker and the models together."""
