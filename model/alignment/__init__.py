"""Entity alignment: which entities of two graphs are one."""
