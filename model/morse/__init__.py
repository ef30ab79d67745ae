"""MorsE (Chen et al., 2021): entity vectors for any graph, from weights that name no entity."""
