"""What question answering asks of a graph: subgraphs, and multi-hop queries."""
