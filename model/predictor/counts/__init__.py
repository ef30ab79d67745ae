"""What is counted once for a graph: rules, role profiles and traits."""
